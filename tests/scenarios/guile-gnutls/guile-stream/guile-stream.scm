;;; SPDX-License-Identifier: MIT
;;;
;;; guile-stream client|server record|port HOST PORT PKI RECORD-SIZE RECORDS CORRUPT-RECORD
;;;
;;; Does what tls-stream does: the client sends numbered records over TLS 1.3, and the server compares each
;;; and acknowledges the count.  The region "guile" is the transfer.  Prints a report as JSON.

(define-module (guile-stream)
  #:use-module (ice-9 binary-ports)
  #:use-module (ice-9 match)
  #:use-module (ice-9 rdelim)
  #:use-module (rnrs bytevectors)
  #:use-module (system foreign)
  #:use-module (system foreign-library))

;; Not before it runs, so that one compiled file serves the bindings of every variant.
(module-use! (current-module) (resolve-interface '(gnutls)))

(define %priorities
  "NORMAL:-VERS-ALL:+VERS-TLS1.3:-GROUP-ALL:+GROUP-X25519:-CIPHER-ALL:+AES-128-GCM")

(define (fail message . arguments)
  (format (current-error-port) "guile-stream: ~a~%" (apply format #f message arguments))
  (exit 1))

(define (marker name)
  (let ((mark (foreign-library-function "/usr/local/lib/guile-stream/libpinlab-regions.so" name
                                        #:arg-types '(*)))
        (region (string->pointer "guile")))
    (lambda () (mark region))))

(define (loaded-library)
  (call-with-input-file "/proc/self/maps"
    (lambda (maps)
      (let next ((line (read-line maps)))
        (if (string-contains line "/libgnutls.so")
            (substring line (string-index line #\/))
            (next (read-line maps)))))))

(define (open-connection client? host port)
  (let ((endpoint (socket AF_INET SOCK_STREAM 0)))
    (setsockopt endpoint IPPROTO_TCP TCP_NODELAY 1)
    (cond (client?
           (connect endpoint AF_INET (car (hostent:addr-list (gethostbyname host))) port)
           endpoint)
          (else
           (setsockopt endpoint SOL_SOCKET SO_REUSEADDR 1)
           (bind endpoint AF_INET INADDR_ANY port)
           (listen endpoint 1)
           (car (accept endpoint))))))

(define (check-server session host)
  (let ((faults (peer-certificate-status session))
        (certificate (import-x509-certificate (car (session-peer-certificate-chain session))
                                              x509-certificate-format/der)))
    (unless (and (null? faults) (x509-certificate-matches-hostname? certificate host))
      (fail "the certificate of ~a is refused: ~a" host faults))))

(define (open-session client? connection host pki)
  (let ((session (make-session (if client? connection-end/client connection-end/server)
                               connection-flag/no-tickets))
        (credentials (make-certificate-credentials))
        (file (lambda (name) (string-append pki "/" name))))
    (if client?
        (set-certificate-credentials-x509-trust-file! credentials (file "ca.pem") x509-certificate-format/pem)
        (set-certificate-credentials-x509-key-files! credentials (file "server.pem") (file "server.key")
                                                     x509-certificate-format/pem))
    (set-session-priorities! session %priorities)
    (set-session-credentials! session credentials)
    (set-session-transport-fd! session (port->fdes connection))
    (handshake session)
    (when client? (check-server session host))
    session))

(define (channel session api)
  "Two procedures on a bytevector, which send it or fill it, and return how many bytes that was."
  (match api
    ("record"
     (values (lambda (bytes) (record-send session bytes))
             (lambda (bytes) (record-receive! session bytes))))
    ("port"
     (let ((port (session-record-port session)))
       (values (lambda (bytes) (put-bytevector port bytes) (bytevector-length bytes))
               (lambda (bytes) (get-bytevector-n! port bytes 0 (bytevector-length bytes))))))))

(define (make-payload size)
  (u8-list->bytevector (map (lambda (index) (modulo (* index 131) 251)) (iota size))))

(define (numbered! bytes number)
  (bytevector-u64-native-set! bytes 0 number)
  bytes)

(define (send-all send bytes)
  (unless (eqv? (send bytes) (bytevector-length bytes))
    (fail "a record was sent in part")))

(define (expect receive buffer wanted number)
  (unless (and (eqv? (receive buffer) (bytevector-length buffer))
               (bytevector=? buffer (numbered! wanted number)))
    (fail "record ~a is corrupt" number)))

(define (run-client send receive size records corrupt)
  (let ((payload (make-payload size))
        (count (make-bytevector 8))
        (wanted (make-bytevector 8))
        (begin-region (marker "region_begin"))
        (end-region (marker "region_end")))
    (expect receive count wanted 0)
    (begin-region)
    (let ((start (get-internal-real-time)))
      (do ((number 0 (+ number 1))) ((= number records))
        (send-all send (numbered! payload (if (= number corrupt) records number))))
      (expect receive count wanted records)
      (let ((elapsed (- (get-internal-real-time) start)))
        (end-region)
        (quotient (* elapsed 1000000000) internal-time-units-per-second)))))

(define (run-server send receive size records)
  (let ((payload (make-payload size))
        (buffer (make-bytevector size 0))
        (count (make-bytevector 8)))
    (send-all send (numbered! count 0))
    (do ((number 0 (+ number 1))) ((= number records))
      (expect receive buffer payload number))
    (send-all send (numbered! count records))
    ;; Waiting for close_notify keeps this side's exit out of the region.
    (unless (memv (receive buffer) (list 0 the-eof-object))
      (fail "the client sent more than ~a records" records))
    0))

(match (cdr (command-line))
  (((and role (or "client" "server")) (and api (or "record" "port")) host (= string->number port) pki
    (= string->number size) (= string->number records) (= string->number corrupt))
   (let* ((client? (string=? role "client"))
          (session (open-session client? (open-connection client? host port) host pki))
          (nanoseconds (call-with-values (lambda () (channel session api))
                         (lambda (send receive)
                           (if client?
                               (run-client send receive size records corrupt)
                               (run-server send receive size records))))))
     (when client? (bye session close-request/wr))
     (format #t "{\"library_path\": ~s, \"cipher\": ~s, \"bytes\": ~a, \"transfer_ns\": ~a}~%"
             (loaded-library) (cipher->string (session-cipher session)) (* size records) nanoseconds)))
  (_ (fail "usage: guile-stream client|server record|port HOST PORT PKI RECORD-SIZE RECORDS CORRUPT-RECORD")))
