;;; The `lab' command, and a package pinlab-NAME for each variant, guest and
;;; scenario.  They are found by reading the declarations.

(define-module (pinlab packages)
  #:use-module ((guix licenses)
                #:prefix license:)
  #:use-module (guix packages)
  #:use-module (ice-9 regex)
  #:use-module (pinlab build-system)
  #:use-module (pinlab declarations)
  #:use-module (pinlab outputs)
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
      #:step (installed-lab %default-lab)))
    (supported-systems '("x86_64-linux"))
    (home-page #f)
    (synopsis "Reproducible performance lab")
    (description
     "The @command{lab} command builds pinned variants of a program, boots
small networks of them, and counts every instruction.  It tells whether a
flag, patch or version changed the cost, and in which function.")
    (license license:expat)))

(define (texinfo text)
  (regexp-substitute/global #f
                            "[@{}]"
                            text
                            'pre
                            "@"
                            0
                            'post))

(define (output->package output)
  (package
    (inherit pinlab)
    (name (string-append "pinlab-"
                         (output-name output)))
    (arguments
     (list
      #:step (output-file output)))
    (synopsis (string-append "Output "
                             (output-name output) " of pinlab"))
    (description (format #f "This is built from pinlab's Debian pins: ~a."
                         (texinfo (output-summary output))))
    (license (license:fsdg-compatible "https://www.debian.org/legal/licenses/"
              "That of each Debian package that it is built from."))))

(define (lab-packages lab)
  "Return a package for each variant, guest and scenario of LAB."
  (map output->package
       (append (built-outputs lab)
               (check-outputs lab))))

(define (export-packages! module packages)
  "Export each of PACKAGES from MODULE under its own name, where Guix finds it."
  (for-each (lambda (package
                      )
              (let ((name (string->symbol (package-name package))))
                (module-define! module name package)
                (module-export! module
                                (list name)))) packages))

(export-packages! (current-module)
                  (lab-packages %default-lab))
