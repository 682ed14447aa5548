;;; The first tool, static busybox.  No builder exists that could unpack it, so
;;; it is cut out of its Debian package here and added to the store as a file.

(define-module (pinlab seed)
  #:use-module (guix derivations)
  #:use-module (guix gexp)
  #:use-module (guix monads)
  #:use-module (guix store)
  #:use-module (guix utils)
  #:use-module (ice-9 binary-ports)
  #:use-module (ice-9 iconv)
  #:use-module (pinlab memoization)
  #:use-module (pinlab pins)
  #:use-module (pinlab tables)
  #:use-module (srfi srfi-9)
  #:export (busybox))

(define (read-field port size)
  "Read SIZE bytes of an archive's header, and return them without padding."
  (let ((bytes (get-bytevector-n port size)))
    (when (eof-object? bytes)
      (lab-error "the pinned busybox-static does not hold usr/bin/busybox"))
    (string-trim-both (bytevector->string bytes "ISO-8859-1")
                      (char-set #\space #\nul))))

(define (ar-member port name)
  "Return the member NAME of the ar archive on PORT, which is at a header."
  (let* ((found (read-field port 16))
         (size (begin
                 (read-field port 32)
                 (string->number (read-field port 10))))
         (contents (begin
                     (read-field port 2)
                     (get-bytevector-n port size))))
    (get-bytevector-n port
                      (modulo size 2))
    (if (string-prefix? name found) contents
        (ar-member port name))))

(define (tar-member port name)
  "Return the file NAME of the tar archive on PORT."
  (let* ((found (read-field port 100))
         (size (begin
                 (read-field port 24)
                 (or (string->number (read-field port 12) 8) 0)))
         (contents (begin
                     (read-field port 376)
                     (get-bytevector-n port size))))
    (get-bytevector-n port
                      (modulo (- size) 512))
    (if (string=? name found) contents
        (tar-member port name))))

(define (extract-busybox deb)
  "Return the bytes of the program in DEB."
  (define data
    (call-with-input-file deb
      (lambda (port)
        (read-field port
                    (string-length "!<arch>\n"))
        (ar-member port "data.tar.xz"))
      #:binary #t))

  (define archive
    (call-with-decompressed-port 'xz
                                 (open-bytevector-input-port data)
                                 get-bytevector-all))

  (tar-member (open-bytevector-input-port archive) "./usr/bin/busybox"))

(define-record-type <seed>
  (make-seed origin) seed?
  (origin
    seed-origin))

(define-gexp-compiler (seed-compiler (seed <seed>) system target)
  (mlet %store-monad
        ((deb (lower-object (seed-origin seed) system)))
        (mbegin %store-monad
                (built-derivations (list deb))
                (let ((program (extract-busybox (derivation->output-path deb))))
                  (interned-file-tree (list "busybox"
                                            'directory
                                            (list "busybox"
                                                  'executable
                                                  (list 'data program))))))))

(define (busybox lab)
  "Return the busybox program that LAB pins, as a file-like object."
  (file-append (make-seed (pin-origin (package-pin lab "busybox-static")))
               "/busybox"))
(memoize! busybox)
