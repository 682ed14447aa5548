;;; guix repl -- load-channel.scm FOLDER [MODULE NAME]...: compiles and loads
;;; the modules as `guix pull' does, and prints their packages.  Guix is to have
;;; dropped each package NAME of (gnu packages MODULE).

(use-modules (guix build compile)
             (guix build utils)
             (guix discovery)
             (guix packages)
             (guix utils)
             (ice-9 match))

(define folder
  (cadr (command-line)))

(let drop
  ((rest (map string->symbol
              (cddr (command-line)))))
  (match rest
    (() #t)
    ((module name . rest) (module-remove! (resolve-interface (list 'gnu
                                                                   'packages
                                                                   module))
                                          name)
     (drop rest))))

(set! %load-path
      (cons folder %load-path))
((@ (guix store) %daemon-socket-uri)
 "/none")

(call-with-temporary-directory (lambda (compiled)
                                 (compile-files folder compiled
                                                (find-files folder "\\.scm$")
                                                #:workers 1)))

(fold-module-public-variables (lambda (value _)
                                (when (and (package? value)
                                           (supported-package? value))
                                  (display (package-name value))
                                  (newline))) #f
                              (scheme-modules folder))
