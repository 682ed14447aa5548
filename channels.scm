;;; Guix 1.5.0, the release that profiles/pins also has:
;;;   guix time-machine -C channels.scm -- build -f guix.scm

(list (channel
        (name 'guix)
        (url "https://git.guix.gnu.org/guix.git")
        (branch "master")
        (commit "230aa373f315f247852ee07dff34146e9b480aec")
        (introduction
         (make-channel-introduction "9edb3f66fd807b096b48283debdcddccfea34bad"
          (openpgp-fingerprint
           "BBB0 2DDF 2CEA F6A8 0D1D  E643 A2A0 6DF2 A33A 54FA")))))
