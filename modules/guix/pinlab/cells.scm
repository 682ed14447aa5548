;;; A cell as a plain description, its plan, and as a step that runs the plan.

(define-module (pinlab cells)
  #:use-module (guix gexp)
  #:use-module (guix records)
  #:use-module (ice-9 match)
  #:use-module (pinlab builds)
  #:use-module (pinlab declarations)
  #:use-module (pinlab kernels)
  #:use-module (pinlab matrix)
  #:use-module (pinlab memoization)
  #:use-module (pinlab nodes)
  #:use-module (pinlab pins)
  #:use-module (pinlab recipes)
  #:use-module (pinlab seed)
  #:use-module (pinlab tables)
  #:use-module (pinlab trees)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:export (cell cell?
                 cell-label
                 cell-plan
                 cell-result
                 cell-start-scripts
                 machine-cell))

;; SCENARIO is a name, and DECLARED a table to take in place of that scenario's.
;; Without AXES, a cell is the first of its size.  Without SEEDS, it has those
;; that `lab run' would take.
(define-record-type* <cell> cell make-cell
  cell?
  this-cell
  (lab cell-lab
       (default %default-lab))
  (scenario cell-scenario)
  (declared cell-declared
            (thunked)
            (default (declared-scenario (cell-lab this-cell)
                                        (cell-scenario this-cell))))
  (backend cell-backend
           (default "exact"))
  (axes cell-axes
        (thunked)
        (default (first-point this-cell)))
  (tracer cell-tracer
          (default #f))
  (copies cell-copies
          (default '()))
  (size cell-size
        (default "quick"))
  (settings cell-settings
            (default '()))
  (seeds cell-seeds
         (default #f)))

(define (first-point cell)
  (first (scenario-points (cell-lab cell)
                          (cell-declared cell)
                          (cell-size cell)
                          (cell-backend cell))))

(define (cell-label cell)
  "Return a name for CELL."
  (string-join (append (list (cell-scenario cell))
                       (table-values (cell-axes cell))
                       (delete #f
                               (list (cell-backend cell)
                                     (cell-tracer cell)))) "-"))

(define (python-source name)
  "Return only the Python that the step NAME imports."
  (let* ((scripts (pinlab-file "scripts"))
         (parts (table-list (table-ref %lists "python") name))
         (wanted (make-regexp (format #f
                               "^/pinlab(/(__init__.py|errors.py|~a))?$"
                               (string-join parts "|")))))
    (local-file (assume-valid-file-name scripts)
                (string-append "pinlab-" name)
                #:recursive? #t
                #:select? (lambda (file _)
                            (and (not (cache-folder? file))
                                 (regexp-exec wanted
                                              (string-drop file
                                                           (string-length
                                                            scripts))))))))
(memoize! python-source)

(define (snapshot lab kernel megabytes)
  "Return KERNEL, booted.  Steps of 1 GiB let most cells share a snapshot."
  (python-step lab
               "snapshot"
               (python-source "snapshot")
               "-m"
               "pinlab.backends.exact.snapshot"
               (runner lab)
               (tool lab "counter")
               (kernel-tree lab kernel)
               (kernel-initrd lab kernel "exact")
               (number->string (* 1024
                                  (ceiling-quotient megabytes 1024)))))

(define (on-machine lab row)
  "Return the node ROW with the options of its machine.  A machine's lists come
before the node's own, and its other options are defaults."
  (define machine
    (match (table-ref row "machine")
      (#f '())
      (name (table-find "machine"
                        (declared-machines lab) name))))

  (define (with-defaults key value)
    (if (list? value)
        (table-merge (table-ref machine key
                                '()) value) value))

  (table-extend machine
                (table-map with-defaults
                           (table-without '("machine") row))))

(define (cell-declaration cell)
  "Return the scenario of CELL with its machines and axes put in."
  (let* ((declared (cell-declared cell))
         (nodes (table-map (lambda (_ row)
                             (on-machine (cell-lab cell) row))
                           (table-ref declared "nodes"))))
    (table-merge (table-without '("directory") declared)
                 (substitute-axes (cell-axes cell)
                                  (table-of ("nodes" nodes)
                                            ("links" (table-ref declared
                                                                "links"
                                                                '())))))))

(define (node-plan lab node backend)
  (define kernel
    (node-kernel node))

  (define (layer tree)
    (table-of ("tree" tree)
              ("image" (if kernel
                           (tree-image lab tree)
                           'null))))

  (table-of ("layers" (list->vector (map layer
                                         (node-layers node))))
            ("kernel" (if kernel
                          (table-of ("tree" (kernel-tree lab kernel))
                                    ("initrd" (kernel-initrd lab kernel
                                                             backend)))
                          'null))))

(define (backend-tools cell rows nodes)
  "Return what the back end of CELL runs NODES with, which ROWS declare."
  (define lab
    (cell-lab cell))

  ;; Nodes pool their memory on `exact'.
  (define megabytes
    (apply +
           (if (cell-tracer cell) 1024 0)
           (map (cut table-ref <> "memory" 512) rows)))

  (match (cell-backend cell)
    ("native" (table-of ("busybox" (busybox lab))
                        ("agent" (tool lab "agent"))))
    ("vm" (table-of ("busybox" (busybox lab))
                    ("runner" (runner lab))))
    ("exact" (table-of ("runner" (runner lab))
                       ("counter" (tool lab "counter"))
                       ("snapshot" (snapshot lab
                                             (node-kernel (first nodes))
                                             megabytes))))
    (other (lab-error "unknown back end '~a'; choose from: exact, native, vm"
                      other))))

(define (provenance lab nodes)
  (define (version reference)
    (pin-version (package-pin lab reference)))

  (define (distinct proc items)
    (delete-duplicates (append-map proc items) eq?))

  (append (table-of ("variants" (map (lambda (variant)
                                       (cons (variant-name variant)
                                             (variant-provenance lab variant)))
                                     (distinct node-variants nodes)))
                    ("pins" (map (lambda (pin)
                                   (cons (pin-key pin)
                                         (pin-version pin)))
                                 (distinct step-pins
                                           (distinct node-layers nodes))))
                    ("compiler" (string-append "gcc "
                                               (version "gcc"))))
          (if (any node-kernel nodes)
              (table-of ("qemu" (version "qemu-system-x86")))
              '())))

(define (cell-plan cell)
  "Return the JSON file that names the layers, kernel and script of CELL."
  (define (assemble _ row)
    (assemble-node (cell-lab cell)
                   row
                   (cell-backend cell)
                   #:kernel (table-ref (cell-axes cell) "kernel"
                                       %default-kernel)
                   #:tracer (cell-tracer cell)
                   #:programs (scenario-programs (cell-declared cell))
                   #:copies (cell-copies cell)))

  (let* ((lab (cell-lab cell))
         (backend (cell-backend cell))
         (declaration (cell-declaration cell))
         (rows (table-ref declaration "nodes"))
         (nodes (table-map assemble rows)))
    (json-step lab
               (string-append (cell-label cell) "-plan.json")
               (table-of ("scenario" (cell-scenario cell))
                         ("backend" backend)
                         ("axes" (cell-axes cell))
                         ("tracer" (or (cell-tracer cell)
                                       'null))
                         ("declaration" declaration)
                         ("directory" (input (table-ref (cell-declared cell)
                                                        "directory")))
                         ("nodes" (table-map (lambda (_ node)
                                               (node-plan lab node backend))
                                             nodes))
                         ("tools" (backend-tools cell
                                                 (table-values rows)
                                                 (table-values nodes)))
                         ("provenance" (provenance lab
                                                   (table-values nodes)))))))

(define (cell-result cell)
  "Return the folder with the result of CELL.  Its size, seeds and settings are
given at run time, so cells that differ only in those share a plan."
  (define seeds
    (or (cell-seeds cell)
        (iota (if (string=? (cell-backend cell) "exact")
                  (table-ref (cell-declared cell) "seeds" 1) 1) 1)))

  (python-step (cell-lab cell)
               (string-append (cell-label cell) "-cell")
               (python-source "driver")
               "-m"
               "pinlab.driver"
               (cell-plan cell)
               (table->json (table-of ("size" (cell-size cell))
                                      ("settings" (cell-settings cell))
                                      ("seeds" (list->vector seeds))))))

(define (cell-start-scripts cell)
  "Return a folder with bin/run-NODE-vm for each node of CELL, one on `vm'."
  (python-step (cell-lab cell)
               (string-append (cell-scenario cell) "-guests")
               (python-source "driver")
               "-m"
               "pinlab.backends.vm.start_script"
               (cell-plan cell)))

(define (machine-cell of-lab machine)
  "Return a cell on `vm' with MACHINE alone."
  (cell (lab of-lab)
        (scenario (string-append "guest-" machine))
        (declared (table-of ("description" (format #f "The machine ~a alone"
                                                   machine))
                            ("directory" (pinlab-file "modules/measure"))
                            ("nodes" (table-of (machine (table-of ("machine"
                                                                   machine)))))))
        (backend "vm")))
