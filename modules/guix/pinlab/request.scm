;;; How `lab' asks for derivations.  A request is the JSON that the flake's
;;; modules/nix/request.nix takes: the fields of a lab, and a list of wants.

(define-module (pinlab request)
  #:use-module (ice-9 match)
  #:use-module (pinlab builds)
  #:use-module (pinlab cells)
  #:use-module (pinlab declarations)
  #:use-module (pinlab kernels)
  #:use-module (pinlab memoization)
  #:use-module (pinlab outputs)
  #:use-module (pinlab pins)
  #:use-module (pinlab tables)
  #:use-module (srfi srfi-26)
  #:export (requested-files))

(define (table->lab table)
  (let ((rows (cut table-ref table <>
                   '())))
    (lab (roots (table-list table "roots"))
         (variants (rows "variants"))
         (changes (rows "changes"))
         (machines (rows "machines"))
         (scenarios (rows "scenarios"))
         (programs (rows "programs"))
         (sets (rows "sets"))
         (pins (table-list table "pins")))))

(define (table->cell of-lab table)
  (cell (lab of-lab)
        (scenario (table-ref table "scenario"))
        (backend (table-ref table "backend"))
        (axes (table-ref table "axes"
                         '()))
        (tracer (table-ref table "tracer"))
        (copies (table-ref table "copies"
                           '()))
        (size (table-ref table "size" "quick"))
        (settings (table-ref table "settings"
                             '()))
        (seeds (and=> (table-ref table "seeds") vector->list))))

(define (attribute output)
  "Return the name of OUTPUT in the flake, which has no dots."
  (string-join (string-split (store-name (output-name output)) #\.) "_"))

(define (own-outputs kind)
  (let* ((kinds (table-of ("packages" built-outputs)
                          ("checks" check-outputs)))
         (outputs ((table-find "output" kinds kind)
                   %default-lab)))
    (map cons
         (map attribute outputs) outputs)))
(memoize! own-outputs)

(define (own-output path)
  "Return pinlab's own output at PATH, whatever the request adds."
  (match path
    (("packages" (or "lab" "default"))
     (installed-lab %default-lab))
    ((kind name)
     (output-file (table-find "output"
                              (own-outputs kind) name)))
    (_ (lab-error "only the flake has the output ~a"
                  (string-join path ".")))))

(define (answer lab want)
  (let* ((of (table-ref want "of"))
         (name (table-ref of "name")))
    (match (table-ref want "kind")
      ("plan" (cell-plan (table->cell lab of)))
      ("run" (cell-result (table->cell lab of)))
      ("variant" (variant-tree (lookup-variant lab name)))
      ("program" (program lab
                          (declared-programs lab)
                          (list (kernel-for-modules lab
                                                    (lookup-kernel lab
                                                     %default-kernel))) name))
      ("output" (own-output (table-list of "path")))
      (kind (lab-error "only Nix can build a want of the kind '~a'" kind)))))

(define (requested-files request)
  "Return a file-like object for each want of REQUEST, in order."
  (map (cute answer
             (table->lab (table-ref request "lab")) <>)
       (table-list request "wants")))
