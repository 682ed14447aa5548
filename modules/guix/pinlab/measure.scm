;;; `lab measure' of a package, as a file-like object.

(define-module (pinlab measure)
  #:use-module (guix derivations)
  #:use-module (guix gexp)
  #:use-module (guix monads)
  #:use-module (guix packages)
  #:use-module (guix store)
  #:use-module (pinlab evaluator)
  #:use-module (pinlab graph)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-9)
  #:use-module (srfi srfi-26)
  #:export (measurement))

;; The first of PACKAGES is measured, and all give their debug outputs.
(define-record-type <measurement>
  (make-measurement packages options) measurement?
  (packages measurement-packages)
  (options measurement-options))

(define (absolute-copy copy)
  (cons (car copy)
        (canonicalize-path (cdr copy))))

(define* (measurement measured
                      command
                      #:key (name (package-name measured))
                      (symbols '())
                      setup
                      (env '())
                      (copies '())
                      seeds
                      memory
                      arch
                      (accept '())
                      (limits '()))
  "Return the result of running COMMAND, a list of strings, with the closure of
the package MEASURED.  It cannot be built if COMMAND fails, or if a metric is
above its number in the association list LIMITS."
  (make-measurement (cons measured symbols)
                    (table #:name name
                           #:command (list->vector command)
                           #:setup setup
                           #:env env
                           #:copies (map absolute-copy copies)
                           #:seeds seeds
                           #:memory memory
                           #:arch arch
                           #:accept (list->vector accept)
                           #:limits limits)))

(define (inputs-named names drv)
  "Return those outputs of DRV that have one of NAMES, as `graph-files' takes."
  (filter-map (lambda (name)
                (and (assoc name
                            (derivation-outputs drv))
                     (cons (basename (derivation->output-path drv name))
                           (derivation-input drv
                                             (list name))))) names))

(define (references inputs)
  (list->vector (map (compose (cut string-append "<step:" <> ">") car) inputs)))

(define (measurement-file options derivations system)
  (let* ((outputs (inputs-named '("out" "bin")
                                (first derivations)))
         (debug (append-map (cut inputs-named
                                 '("debug") <>) derivations))
         (closure (table #:outputs (references outputs)
                         #:debug (references debug)))
         (target (table #:kind "measurement"
                        #:of (acons "closure" closure options)))
         (graph (request->graph (table #:lab (table #:host (system->host
                                                            system))
                                       #:targets (vector target)))))
    (first (graph-files graph #f
                        (append outputs debug)))))

(define-gexp-compiler (measurement-compiler (measured <measurement>) system
                                            target)
  (mlet %store-monad
        ((derivations (mapm %store-monad
                            (cut lower-object <> system
                                 #:target #f)
                            (measurement-packages measured))))
        (lower-object (measurement-file (measurement-options measured)
                                        derivations system) system
                      #:target #f)))
