;;; A variant of Linux as a node needs it: a layer, an initial RAM disk for each
;;; back end, and headers for modules.

(define-module (pinlab kernels)
  #:use-module (pinlab builds)
  #:use-module (pinlab declarations)
  #:use-module (pinlab pins)
  #:use-module (pinlab recipes)
  #:use-module (pinlab tables)
  #:use-module (pinlab trees)
  #:export (%default-kernel lookup-kernel kernel-tree kernel-initrd
                            kernel-for-modules))

(define %default-kernel
  "6.12")

(define (lookup-kernel lab name)
  "Return the variant of Linux that a node calls NAME."
  (lookup-variant lab
                  (table-find "kernel"
                              (declared-kernels lab) name)))

(define (kernel-tree lab kernel)
  "Return the layer with KERNEL and the modules that a guest can use."
  (recipe-step lab "kernel.sh"
               (string-append (variant-name kernel) "-modules")
               (table-of ("tree" (variant-tree kernel))
                         ("imager" (imager lab)))))

(define (kernel-initrd lab kernel backend)
  "Return the initial RAM disk that KERNEL boots with on BACKEND."
  (recipe-step lab "initrd.sh"
               (string-append (variant-name kernel) "-initrd-" backend)
               (table-of ("kernel" (kernel-tree lab kernel))
                         ("init" (recipe-file (string-append "guest/init-"
                                                             backend ".sh")))
                         ("modules" (table-list (table-ref %lists
                                                           "boot_modules")
                                                backend))
                         ("programs" (if (string=? backend "exact")
                                         (list (tool lab "agent"))
                                         '())))))

(define (kernel-headers lab kernel)
  (let ((name (variant-name kernel))
        (packages (table-list (variant-row kernel) "dev_packages")))
    (cond
      ((variant-compiled? kernel)
       (variant-tree kernel))
      ((pair? packages)
       (unpacked lab
                 (string-append name "-headers")
                 (pin-closure lab packages)))
      (else (lab-error
             "to build a module for variant '~a', name its linux-headers package in dev_packages"
             name)))))

(define (kernel-for-modules lab kernel)
  "Return KERNEL as a program whose subject is \"linux\" sees it."
  (variant (name (variant-name kernel))
           (row (table-of ("subject" "linux")
                          ("dev_packages" (list->vector (set-packages lab
                                                         "kbuild")))))
           (compiled? #t)
           (tree (kernel-headers lab kernel))))
