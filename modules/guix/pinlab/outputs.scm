;;; What a lab offers, under the names that the flake has for it.

(define-module (pinlab outputs)
  #:use-module (guix gexp)
  #:use-module (guix records)
  #:use-module (pinlab builds)
  #:use-module (pinlab cells)
  #:use-module (pinlab declarations)
  #:use-module (pinlab matrix)
  #:use-module (pinlab recipes)
  #:use-module (pinlab tables)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:export (output? output-name
                    output-summary
                    output-file
                    installed-lab
                    scenario-cells
                    built-outputs
                    check-outputs))

;; SUMMARY says what FILE, a file-like object, is.
(define-record-type* <output> output make-output
  output?
  (name output-name)
  (summary output-summary)
  (file output-file
        (delayed)))

(define (installed-lab lab)
  "Return the `lab' command, which builds with Guix unless told otherwise."
  (let ((parts (table-list %lists "installed")))
    (recipe-step lab "install.sh" "pinlab"
                 (table-of ("targets" (cons "default-builder" parts))
                           ("parts" (cons (plain-file "default-builder"
                                                      "guix\n")
                                          (map (compose input pinlab-file)
                                               parts)))))))

(define (scenario-cells of-lab name of-size on-backend)
  "Return the cells that the scenario NAME has at one size on one back end."
  (map (lambda (point)
         (cell (lab of-lab)
               (scenario name)
               (backend on-backend)
               (axes point)
               (size of-size)))
       (scenario-points of-lab
                        (declared-scenario of-lab name) of-size on-backend)))

(define (backends-of lab name)
  (scenario-backends (declared-scenario lab name)))

(define (built-outputs lab)
  "Return the outputs for the variants and guests of LAB, and for the shaper."
  (define (for-variant key)
    (output (name key)
            (summary (table-ref (table-ref (declared-variants lab) key)
                                "description" key))
            (file (variant-tree (lookup-variant lab key)))))

  (define (for-machine key)
    (output (name (string-append "guest-" key))
            (summary (string-append "a start script for the machine " key))
            (file (cell-start-scripts (machine-cell lab key)))))

  (define (for-scenario key)
    (and (member "vm"
                 (backends-of lab key))
         (pair? (scenario-cells lab key "quick" "vm"))
         (output (name (string-append "guests-" key))
                 (summary (string-append "a start script for each node of "
                                         key))
                 (file (cell-start-scripts (first (scenario-cells lab key
                                                                  "quick" "vm")))))))

  (append (list (output (name "shaper")
                        (summary "the ingress shaper, for a node")
                        (file (tool lab "shaper"))))
          (map for-variant
               (table-keys (declared-variants lab)))
          (map for-machine
               (table-keys (declared-machines lab)))
          (filter-map for-scenario
                      (declared-scenario-names lab))))

(define (check-outputs lab)
  "Return an output for each scenario of LAB on each of its back ends.  It runs
every quick cell on the first back end, and one on each of the others."
  (define (check key backend)
    (let ((all (scenario-cells lab key "quick" backend))
          (default? (string=? backend
                              (first (backends-of lab key)))))
      (and (pair? all)
           (output (name (string-append key "-" backend))
                   (summary (format #f
                                    "a list of the quick results of ~a on ~a"
                                    key backend))
                   (file (json-step lab
                                    (string-append name "-check")
                                    (list->vector (map cell-result
                                                       (if default? all
                                                           (take all 1))))))))))

  (append-map (lambda (key)
                (filter-map (cut check key <>)
                            (backends-of lab key)))
              (declared-scenario-names lab)))
