;;; guix repl -L FOLDER -- packages.scm FOLDER: names the packages in FOLDER.

(use-modules (gnu packages)
             (guix discovery)
             (guix packages))

(define (fail file module problem)
  (error "cannot load" file problem))

(fold-packages (lambda (package
                         _)
                 (format #t "~a~%"
                         (package-name package))) #f
               (all-modules (cdr (command-line))
                            #:warn fail))
