;;; The `lab' command, and a package pinlab-NAME for each package and check of
;;; the flake.

(define-module (pinlab packages)
  #:use-module ((guix licenses)
                #:prefix license:)
  #:use-module (guix packages)
  #:use-module (pinlab build-system)
  #:use-module (pinlab checkout)
  #:use-module (pinlab declarations)
  #:use-module (srfi srfi-26)
  #:re-export (lab)
  #:export (lab-packages export-packages!))

(define-public pinlab
  (package
    (name "pinlab")
    (version "0")
    (source
     #f)
    (build-system pinlab-build-system)
    (arguments
     (list
      #:step (lab-file %default-lab "command"
                       (acons "default-builder"
                              (pinlab-file "modules/guix/default-builder")
                              '()))))
    (supported-systems '("x86_64-linux" "aarch64-linux"))
    (home-page #f)
    (synopsis "Reproducible performance lab")
    (description
     "The @command{lab} command builds pinned variants of a program, boots
small networks of them, and counts every instruction.  It tells whether a
flag, patch or version changed the cost, and in which function.")
    (license license:expat)))

(define (offered-package of-lab offer)
  (package
    (inherit pinlab)
    (name (string-append "pinlab-" offer))
    (arguments
     (list
      #:step (lab-file of-lab "offer"
                       (acons "name" offer
                              '()))))
    (synopsis (string-append "Output " offer " of pinlab"))
    (description
     "This is built from pinlab's Debian pins, to the same bytes as the
flake's output of that name.")
    (license (license:fsdg-compatible "https://www.debian.org/legal/licenses/"
              "That of each Debian package that it is built from."))))

(define (lab-packages of-lab)
  "Return a package for each variant, guest and scenario that OF-LAB declares."
  (map (cut offered-package of-lab <>)
       (vector->list (lab-data of-lab "offers"))))

(define (export-packages! module packages)
  "Export each of PACKAGES from MODULE under its own name, where Guix finds it."
  (for-each (lambda (package
                      )
              (let ((name (string->symbol (package-name package))))
                (module-define! module name package)
                (module-export! module
                                (list name)))) packages))

(export-packages! (current-module)
                  (map (cut offered-package %default-lab <>)
                       (shipped-names)))
