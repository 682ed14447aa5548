;;; Runs the shell recipes of modules/recipes, as the flake does.  A step is a
;;; file-like object, so a G-expression can refer to it.

(define-module (pinlab recipes)
  #:use-module (guix derivations)
  #:use-module (guix gexp)
  #:use-module (guix monads)
  #:use-module (guix store)
  #:use-module (pinlab declarations)
  #:use-module (pinlab memoization)
  #:use-module (pinlab pins)
  #:use-module (pinlab seed)
  #:use-module (pinlab tables)
  #:use-module (pinlab toml)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-9)
  #:use-module (srfi srfi-26)
  #:export (%lists cache-folder?
                   input-as
                   input
                   recipe-file
                   step?
                   step-name
                   step-pins
                   recipe-step
                   json-step))

(define %system
  "x86_64-linux")

(define %lists
  (read-toml (pinlab-file "modules/recipes/lists.toml")))

(define (cache-folder? file)
  "Return true if FILE is where Python keeps byte-code."
  (string=? (basename file) "__pycache__"))

(define (input-as name file)
  "Return FILE alone as NAME, so that an edit elsewhere rebuilds nothing."
  (local-file (assume-valid-file-name file)
              (store-name name)
              #:recursive? #t
              #:select? (lambda (file _)
                          (not (cache-folder? file)))))
(memoize! input-as)

(define (input file)
  "Return FILE alone, as a file-like object."
  (input-as (basename file) file))

(define (recipe-file name)
  "Return NAME in modules/recipes, as a file-like object."
  (input (pinlab-file (string-append "modules/recipes/" name))))

(define (lower-file object)
  "Return, in the store monad, the file name of OBJECT paired with the
derivation or store item that it lies in."
  (if (file-append? object)
      (mlet %store-monad
            ((base (lower-file (file-append-base object))))
            (return (cons (string-concatenate (cons (car base)
                                                    (file-append-suffix object)))
                          (cdr base))))
      (mlet %store-monad
            ((item (lower-object object %system
                                 #:target #f)))
            (return (cons (if (derivation? item)
                              (derivation->output-path item) item) item)))))

(define (map-files proc value)
  "Apply PROC to the file-like objects at any depth of VALUE."
  (cond
    ((struct? value)
     (proc value))
    ((vector? value)
     (list->vector (map-files proc
                              (vector->list value))))
    ((pair? value)
     (cons (map-files proc
                      (car value))
           (map-files proc
                      (cdr value))))
    (else value)))

(define (lower-files value)
  "Return, in the store monad, VALUE with file names for its file-like objects,
paired with the derivations and store items that it needs."
  (let ((files '()))
    (map-files (lambda (file)
                 (set! files
                       (cons file files))) value)
    (mlet %store-monad
          ((lowered (mapm %store-monad lower-file files)))
          (let ((names (map cons files
                            (map car lowered))))
            (return (cons (map-files (cut assq-ref names <>) value)
                          (delete-duplicates (map cdr lowered) eq?)))))))

(define (busybox-derivation name busybox arguments environment needs)
  (raw-derivation name
                  busybox
                  (cons "sh" arguments)
                  #:system %system
                  #:env-vars environment
                  #:inputs (map derivation-input
                                (filter derivation? needs))
                  #:sources (filter string? needs)))

;; INPUTS is a table of strings, file-like objects and lists of both, which
;; becomes the environment of SCRIPT.  PINS are the packages in the result.
(define-record-type <step>
  (make-step name script inputs pins)
  step?
  (name step-name)
  (script step-script)
  (inputs step-inputs)
  (pins step-pins))

(define (export-line variable)
  (format #f "export ~a='~a'~%"
          (car variable)
          (string-join (string-split (cdr variable) #\') "'\\''")))

(define (script-derivation name script environment needs)
  "Return the derivation that runs SCRIPT.  Guix would write ENVIRONMENT as
Latin-1, so whatever is not ASCII reaches the script through a file."
  (define (ascii? variable)
    (string-every char-set:ascii
                  (cdr variable)))

  (define shell
    (table-ref environment "busybox"))

  (if (every ascii? environment)
      (busybox-derivation name shell
                          (list script) environment needs)
      (mlet %store-monad
            ((file (text-file "environment.sh"
                              (string-concatenate (map export-line
                                                       (remove ascii?
                                                               environment))))))
            (busybox-derivation name shell
                                (list "-c"
                                      ". \"$0\" && exec \"$busybox\" sh \"$1\""
                                      file script)
                                (filter ascii? environment)
                                (cons file needs)))))

(define-gexp-compiler (step-compiler (step <step>) system target)
  (define (lines _ value)
    (if (list? value)
        (string-join value "\n") value))

  (mlet %store-monad
        ((lowered (lower-files (cons (step-script step)
                                     (step-inputs step)))))
        (script-derivation (step-name step)
                           (caar lowered)
                           (table-map lines
                                      (cdar lowered))
                           (cdr lowered))))

(define (shared-step name script inputs pins)
  (make-step (store-name name)
             (recipe-file script) inputs pins))
(memoize! shared-step)

(define* (recipe-step lab
                      script
                      name
                      inputs
                      #:key (pins '()))
  "Return the step NAME, which runs the recipe SCRIPT on INPUTS.  Equal steps
are `eq?', so that a stack of layers can tell that it has one already."
  (shared-step name script
               (append (table-of ("busybox" (busybox lab))
                                 ("common" (recipe-file "common.sh"))) inputs)
               pins))

(define-record-type <json-step>
  (make-json-step name busybox value) json-step?
  (name json-step-name)
  (busybox json-step-busybox)
  (value json-step-value))

(define-gexp-compiler (json-step-compiler (step <json-step>) system target)
  (mlet* %store-monad
         ((lowered (lower-files (cons (json-step-busybox step)
                                      (json-step-value step))))
          (shell ->
                 (caar lowered))
          (text (text-file "text.json"
                           (table->json (cdar lowered)))))
         (busybox-derivation (json-step-name step) shell
                             (list "-c" "\"$0\" cp \"$textPath\" \"$out\""
                                   shell)
                             (acons "textPath" text
                                    '())
                             (cons text
                                   (cdr lowered)))))

(define (json-step lab name value)
  "Return the file NAME with VALUE as JSON, where each file-like object is
built and replaced by its file name."
  (make-json-step (store-name name)
                  (busybox lab) value))
