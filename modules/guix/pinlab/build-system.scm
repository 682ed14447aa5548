;;; Makes a package of a step.  The package has the step's own derivation, so
;;; it shares its build with the cells that use the step.

(define-module (pinlab build-system)
  #:use-module (guix build-system)
  #:use-module (guix gexp)
  #:export (pinlab-build-system))

(define* (pinlab-build name
                       inputs
                       #:key step
                       system
                       #:allow-other-keys)
  (lower-object step system
                #:target #f))

(define* (lower package-name
                #:key step
                target
                (outputs '("out"))
                (system #f)
                #:allow-other-keys)
  "Return the bag for STEP.  Pins are for one architecture, so there is none
for a TARGET."
  (and (not target)
       (bag (name package-name)
            (system system)
            (outputs outputs)
            (build pinlab-build)
            (arguments (list #:step step)))))

(define pinlab-build-system
  (build-system (name 'pinlab)
                (description
                 "Shell recipes that run on pinned Debian packages")
                (lower lower)))
