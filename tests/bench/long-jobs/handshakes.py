"""handshakes.py N: so many full TLS handshakes between a client and a server in one process."""

import ssl
import sys

serving, asking = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
serving.load_cert_chain("server.pem")
asking.load_verify_locations("server.pem")

for _ in range(int(sys.argv[1])):
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = asking.wrap_bio(down, up, server_hostname="server")
    server = serving.wrap_bio(up, down, server_side=True)
    for end in (client, server, client, server):
        try:
            end.do_handshake()
        except ssl.SSLWantReadError:
            continue
    client.write(b"hello")
    assert server.read() == b"hello"
