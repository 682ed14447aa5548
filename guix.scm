;;; The `lab' command: guix build -f guix.scm

;; Compiling the modules takes several times as long as all that they do here.
(set! %load-should-auto-compile #f)

(add-to-load-path (string-append (dirname (current-filename)) "/modules/guix"))

(module-ref (resolve-interface '(pinlab packages))
            'pinlab)
