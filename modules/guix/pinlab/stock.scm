;;; The variants as Guix's own packages: each inherits its subject's, and adds
;;; the row's patches and flags.  Building these needs substitutes, or days.

(define-module (pinlab stock)
  #:use-module (gnu packages glib)
  #:use-module (gnu packages gnupg)
  #:use-module (gnu packages tls)
  #:use-module (guix build-system cmake)
  #:use-module (guix gexp)
  #:use-module (guix packages)
  #:use-module (guix utils)
  #:use-module (pinlab declarations)
  #:use-module (pinlab packages)
  #:use-module (pinlab pins)
  #:use-module (pinlab recipes)
  #:use-module (pinlab tables)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:export (stock-variant stock-variants))

;; Its flag --enable-distro turns on every feature, whatever a row says.
(define plain-wolfssl
  (package
    (inherit wolfssl)
    (arguments
     (substitute-keyword-arguments (package-arguments wolfssl)
       ((#:configure-flags flags)
        #~(delete "--enable-distro"
                  #$flags))))))

;; By the Debian package that a row is made of.  Guix has one release of each,
;; so a row that names another Debian release has no counterpart.
(define %counterparts
  (table-of ("aws-crt-python" s2n)
            ("dbus" dbus)
            ("gnupg1" gnupg-1)
            ("gnupg2" gnupg)
            ("gnutls28" gnutls)
            ("libgnutls30t64" gnutls)
            ("libssl3t64" openssl)
            ("wolfssl" plain-wolfssl)))

(define (counterpart row)
  (let ((reference (or (table-ref row "source")
                       (first (table-list row "packages")))))
    (and (string=? (reference-suite reference) %default-suite)
         (table-ref %counterparts
                    (reference-name reference)))))

(define (configure-flags base row)
  "Return what ROW adds to the configure flags of BASE."
  (let ((flags (table-list row "flags"))
        (cflags (string-join (cons "-O2 -g -fno-omit-frame-pointer"
                                   (table-list row "cflags")))))
    (if (eq? (package-build-system base) cmake-build-system)
        (map (cut string-append "-D" <>)
             (cons (string-append "CMAKE_C_FLAGS=" cflags) flags))
        (cons (string-append "CFLAGS=" cflags) flags))))

(define (patched base row)
  (origin
    (inherit base)
    (patches (append (origin-patches base)
                     (map input
                          (table-list row "patches"))))))

(define (warning-of row)
  (if (table-ref row "measurement_only")
      "This variant is weakened for measurement.  Never ship it.  " ""))

(define (stock-variant base variant row)
  "Return the package BASE with the patches and flags of ROW, that of VARIANT."
  (package
    (inherit base)
    (name (string-append "pinlab-stock-" variant))
    (source
     (patched (package-source base) row))
    (arguments
     (if (table-ref row "source")
         (substitute-keyword-arguments (package-arguments base)
           ((#:configure-flags flags
             #~'())
            #~(append #$flags
                      '#$(configure-flags base row))))
         (package-arguments base)))
    (description (string-append (warning-of row)
                                (package-description base)))
    (supported-systems (package-supported-systems pinlab))
    (properties (alist-delete 'hidden?
                              (package-properties base)))))

(define (stock-variants lab)
  "Return a package for each variant of LAB that Guix has a counterpart of."
  (define (inherit-stock name row)
    (and=> (counterpart row)
           (cut stock-variant <> name row)))

  (filter identity
          (table-values (table-map inherit-stock
                                   (declared-variants lab)))))

(export-packages! (current-module)
                  (stock-variants %default-lab))
