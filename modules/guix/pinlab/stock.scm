;;; The variants as Guix's own packages: each inherits its subject's, and adds
;;; the row's patches and flags.  Building these needs substitutes, or days.

(define-module (pinlab stock)
  #:use-module (guix build-system cmake)
  #:use-module (guix gexp)
  #:use-module (guix packages)
  #:use-module (guix utils)
  #:use-module (ice-9 match)
  #:use-module (pinlab checkout)
  #:use-module (pinlab declarations)
  #:use-module (pinlab packages)
  #:use-module (pinlab upstream)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:export (stock-variants))

;; Its flag --enable-distro turns on every feature, whatever a row says.
(define (plain wolfssl)
  (package
    (inherit wolfssl)
    (arguments
     (substitute-keyword-arguments (package-arguments wolfssl)
       ((#:configure-flags flags)
        #~(delete "--enable-distro"
                  #$flags))))))

;; By the Debian package that a row is made of.  Guix has one release of each,
;; so a row that names another Debian release has no counterpart.
(define (counterpart reference)
  (match (string-split reference #\/)
    ((or (name)
         (name "trixie"))
     (match name
       ("aws-crt-python" (guix-package 'tls
                                       's2n))
       ("dbus" (guix-package 'glib
                             'dbus))
       ("gnupg1" (guix-package 'gnupg
                               'gnupg-1))
       ("gnupg2" (guix-package 'gnupg
                               'gnupg))
       ((or "gnutls28" "libgnutls30t64")
        (guix-package 'tls
                      'gnutls))
       ("libssl3t64" (guix-package 'tls
                                   'openssl))
       ("wolfssl" (and=> (guix-package 'tls
                                       'wolfssl) plain))
       (_ #f)))
    (_ #f)))

(define %tables
  (shipped-tables "profiles/variants"))

(define (written variant option)
  "Return the values of OPTION in VARIANT and in those that it inherits from.
This only names and describes packages.  The evaluator says how to build them."
  (let ((table (assoc-ref %tables variant)))
    (append (map cdr
                 (filter (compose (cut string=? option <>) car) table))
            (or (and=> (assoc-ref table "inherits")
                       (cut written <> option))
                '()))))

(define %rows
  (delay (lab-data %default-lab "variants")))

(define (option-list variant option)
  (vector->list (or (assoc-ref (assoc-ref (force %rows) variant) option) #())))

(define (configure-flags base variant)
  "Return what VARIANT adds to the configure flags of BASE."
  (let ((flags (option-list variant "flags"))
        (cflags (string-join (cons "-O2 -g -fno-omit-frame-pointer"
                                   (option-list variant "cflags")))))
    (if (eq? (package-build-system base) cmake-build-system)
        (map (cut string-append "-D" <>)
             (cons (string-append "CMAKE_C_FLAGS=" cflags) flags))
        (cons (string-append "CFLAGS=" cflags) flags))))

(define (late-flags base variant)
  "Put that off until lowering: `guix pull' reads arguments, with no daemon."
  (let-system system
              (configure-flags base variant)))

(define (patched base variant)
  (origin
    (inherit base)
    (patches (append (origin-patches base)
                     (option-list variant "patches")))))

(define (warning-of variant)
  (match (written variant "measurement_only")
    ((#t . _) "This variant is weakened for measurement.  Never ship it.  ")
    (_ "")))

(define (stock-variant base variant)
  "Return the package BASE with the patches and flags of VARIANT."
  (package
    (inherit base)
    (name (string-append "pinlab-stock-" variant))
    (source
     (patched (package-source base) variant))
    (arguments
     (if (null? (written variant "source"))
         (package-arguments base)
         (substitute-keyword-arguments (package-arguments base)
           ((#:configure-flags flags
             #~'())
            #~(append #$flags
                      '#$(late-flags base variant))))))
    (description (string-append (warning-of variant)
                                (package-description base)))
    (supported-systems (package-supported-systems pinlab))
    (properties (alist-delete 'hidden?
                              (package-properties base)))))

(define (stock-variants)
  "Return a package for each variant that Guix has a counterpart of."
  (define (inherit-stock variant)
    (let ((references (append (written variant "source")
                              (concatenate (reverse (written variant
                                                             "packages"))))))
      ;; A kernel names its packages only by architecture.
      (and (pair? references)
           (and=> (counterpart (first references))
                  (cut stock-variant <> variant)))))

  ;; Only the lab's own recipes get the folders that a variant `uses'.
  (filter-map inherit-stock
              (filter (compose null?
                               (cut written <> "uses"))
                      (map car %tables))))

(export-packages! (current-module)
                  (stock-variants))
