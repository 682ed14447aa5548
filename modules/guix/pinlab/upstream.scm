;;; Guix's own packages, which any later Guix may drop or move.  `guix pull'
;;; loads every module of a channel, and fails as a whole if one does.

(define-module (pinlab upstream)
  #:use-module (guix diagnostics)
  #:use-module (guix i18n)
  #:use-module (guix packages)
  #:use-module (srfi srfi-34)
  #:export (guix-package required-package))

(define (guix-package module name)
  "Return the package NAME of (gnu packages MODULE), or #f if there is none."
  (let ((value (false-if-exception (module-ref (resolve-interface (list 'gnu
                                                                   'packages
                                                                   module))
                                               name))))
    (and (package? value) value)))

(define (required-package module name)
  "The same, for a build that cannot do without it."
  (or (guix-package module name)
      (raise (formatted-message (G_
                                 "this Guix has no package ~a; use the one of pinlab's channels.scm")
                                name))))
