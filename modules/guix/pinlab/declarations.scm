;;; A lab: pinlab's own declarations, then those under each of its roots, then
;;; the tables given in Scheme.  Later ones add to and replace earlier ones.

(define-module (pinlab declarations)
  #:use-module (guix gexp)
  #:use-module (guix memoization)
  #:use-module (guix records)
  #:use-module (pinlab evaluator)
  #:use-module (pinlab graph)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-9)
  #:export (lab lab? %default-lab lab-data lab-file))

;; The arguments of lib.mkLab.  Tables are association lists, and lists in them
;; are vectors, as (json) has it.
(define-record-type* <lab> lab make-lab
  lab?
  (roots lab-roots
         (default '()))
  (variants lab-variants
            (default '()))
  (machines lab-machines
            (default '()))
  (scenarios lab-scenarios
             (default '()))
  (programs lab-programs
            (default '()))
  (sets lab-sets
        (default '())))

(define %default-lab
  (lab))

(define* (evaluate lab kind of
                   #:optional host)
  (define arguments
    (table #:host host
           #:roots (list->vector (map canonicalize-path
                                      (lab-roots lab)))
           #:variants (lab-variants lab)
           #:machines (lab-machines lab)
           #:scenarios (lab-scenarios lab)
           #:programs (lab-programs lab)
           #:sets (lab-sets lab)))

  (request->graph (table #:lab arguments
                         #:targets (vector (table #:kind kind
                                                  #:of of)))))

(define check
  (mlambdaq (lab)
            (build-now (graph-files (evaluate lab "check"
                                              '())))))

(define* (checked-graph lab kind of
                        #:optional host)
  ;; The command is built from no declaration.
  (unless (string=? kind "command")
    (check lab))
  (evaluate lab kind of host))

(define (lab-data lab kind)
  "Return what LAB answers to a target of KIND that asks for data."
  (vector-ref (assoc-ref (checked-graph lab kind
                                        '()) "wanted") 0))

;; A file-like object for a target of modules/nix/request.nix.  Nothing is
;; evaluated until it is lowered.
(define-record-type <lab-file>
  (lab-file lab kind of) lab-file?
  (lab file-lab)
  (kind file-kind)
  (of file-of))

(define-gexp-compiler (lab-file-compiler (file <lab-file>) system target)
  (lower-object (first (graph-files (checked-graph (file-lab file)
                                                   (file-kind file)
                                                   (file-of file)
                                                   (system->host system))))
                system
                #:target #f))
