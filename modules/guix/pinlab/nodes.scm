;;; What a declared node boots: its stack of layers and its kernel.

(define-module (pinlab nodes)
  #:use-module (guix records)
  #:use-module (pinlab builds)
  #:use-module (pinlab declarations)
  #:use-module (pinlab kernels)
  #:use-module (pinlab pins)
  #:use-module (pinlab recipes)
  #:use-module (pinlab tables)
  #:use-module (pinlab trees)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:export (node? node-layers node-kernel node-variants assemble-node))

;; LAYERS are trees, from the top down.  KERNEL is #f on the host's kernel.
(define-record-type* <node> node make-node
  node?
  (layers node-layers)
  (kernel node-kernel)
  (variants node-variants))

(define (root-tree lab name)
  (unpacked lab
            name
            (append (set-closure lab name)
                    (debug-pins lab
                                (table-list (package-set lab name) "symbols")))
            #:files (recipe-file "guest/base")
            #:finish (recipe-file "finish-base.sh")))

(define (systemd-tree lab)
  (unpacked lab
            "systemd"
            (pins-without (step-pins (root-tree lab "base"))
                          (set-closure lab "systemd"))
            #:files (recipe-file "guest/systemd")
            #:finish (recipe-file "finish-systemd.sh")))

(define (release-tree lab suite references)
  "Return the layer that gives REFERENCES, of another SUITE, a root of their own."
  (let ((pins (pin-closure lab references))
        (asked (map (cut package-pin lab <>) references)))
    (recipe-step lab
                 "release.sh"
                 (string-append "release-" suite)
                 (table-of ("suite" suite)
                           ("tree" (unpacked lab
                                             (string-append "packages-" suite)
                                             pins))
                           ("asked" (unpacked lab
                                              (string-append "commands-" suite)
                                              asked)))
                 #:pins pins)))

(define (package-trees lab root references)
  "Return the layers that REFERENCES need on top of ROOT."
  (define (of-suite suite)
    (filter (compose (cut string=? suite <>) reference-suite) references))

  (let* ((own (pin-suite (first (step-pins root))))
         (others (delete own
                         (delete-duplicates (map reference-suite references)))))
    (append (map (lambda (suite)
                   (release-tree lab suite
                                 (of-suite suite)))
                 (sort others string<?))
            (trees-beyond lab
                          (step-pins root)
                          (of-suite own)))))

(define (program-trees lab names table variants kernel)
  "Return the programs NAMES of TABLE, built against VARIANTS and KERNEL."
  (define (build name)
    (cond
      (kernel (program lab table
                       (append variants
                               (list (kernel-for-modules lab kernel))) name))
      ((member "linux"
               (table-list (table-find "program" table name) "subjects"))
       (lab-error
        "program '~a' is a kernel module, and `native` runs on the host's kernel; ~a"
        name "use --backend exact or vm"))
      (else (program lab table variants name))))

  (map build names))

(define* (assemble-node lab
                        row
                        backend
                        #:key (kernel %default-kernel)
                        tracer
                        (programs '())
                        (copies '()))
  "Return the node that ROW declares, on BACKEND.  PROGRAMS are its scenario's
own.  COPIES is a table of the user's files, by their names in the node."
  (let* ((root (root-tree lab
                          (table-ref row "root" "base")))
         (booted (and (not (string=? backend "native"))
                      (lookup-kernel lab
                                     (table-ref row "kernel" kernel))))
         (chosen (map (cut lookup-variant lab <>)
                      (table-list row "variants")))
         (table (table-merge (declared-programs lab) programs))
         (names (table-list row "programs"))
         (rows (append (list row)
                       (map variant-row chosen)
                       (map (cut table-find "program" table <>) names)))
         (sets (append (table-list row "sets")
                       (if tracer
                           (list tracer)
                           '())))
         (stack (append (if (null? copies)
                            '()
                            (list (placed lab "copies" copies)))
                        (program-trees lab names table chosen booted)
                        (append-map (cut variant-layers lab <>) chosen)
                        (symbol-trees lab row)
                        (package-trees lab root
                                       (append-map (cut table-list <>
                                                        "packages") rows))
                        (append-map (cut trees-beyond lab
                                         (step-pins root) <>)
                                    (map (cut set-packages lab <>) sets))
                        (if (string=? backend "vm")
                            (list (tool lab "terminal")
                                  (systemd-tree lab))
                            '())
                        (if booted
                            (list (kernel-tree lab booted))
                            '())
                        (list (tool lab "measure") root))))
    (node (layers (delete-duplicates stack eq?))
          (kernel booted)
          (variants (if booted
                        (cons booted chosen) chosen)))))
