;;; Asks modules/nix for a graph.  Guix unpacks the pinned Nix, which only
;;; evaluates: it has no store, and none need be installed.

(define-module (pinlab evaluator)
  #:use-module (guix derivations)
  #:use-module (guix diagnostics)
  #:use-module (guix gexp)
  #:use-module (guix i18n)
  #:use-module (guix monads)
  #:use-module (guix store)
  #:use-module (guix utils)
  #:use-module (ice-9 match)
  #:use-module (ice-9 popen)
  #:use-module (ice-9 regex)
  #:use-module (ice-9 textual-ports)
  #:use-module (json)
  #:use-module (pinlab checkout)
  #:use-module (pinlab graph)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:use-module (srfi srfi-34)
  #:export (table system->host build-now request->graph))

(define (table . fields)
  "Return a JSON object of FIELDS, keywords and values, but for those that are #f."
  (match fields
    (() '())
    ((_ #f . rest) (apply table rest))
    ((key value . rest) (acons (symbol->string (keyword->symbol key)) value
                               (apply table rest)))))

(define (system->host system)
  "Return the architecture of SYSTEM, such as \"aarch64-linux\"."
  (match system
    ((or "x86_64-linux" "aarch64-linux")
     (first (string-split system #\-)))
    (_ (fail (string-append "the pins are not for " system)))))

(define (read-text file)
  (call-with-input-file file
    get-string-all
    #:encoding "UTF-8"))

(define (with-dependencies names pins)
  (let* ((depends (lambda (name)
                    (vector->list (assoc-ref (assoc-ref pins name) "depends"))))
         (more (delete-duplicates (append names
                                          (append-map depends names)))))
    (if (equal? more names) names
        (with-dependencies more pins))))

(define (download-step name pins)
  (let* ((pin (cut assoc-ref
                   (assoc-ref pins name) <>))
         (url (string-join (list "https://snapshot.debian.org/archive"
                                 (or (pin "archive") "debian")
                                 (pin "snapshot")
                                 (pin "path")) "/"))
         (file (regexp-substitute/global #f
                                         "[^A-Za-z0-9+._=-]"
                                         (basename url)
                                         'pre
                                         "_"
                                         'post)))
    (cons name
          (table #:kind "download"
                 #:name file
                 #:url url
                 #:sha256 (pin "sha256")))))

(define %machine
  (utsname:machine (uname)))

(define (for-this-machine x86_64 aarch64)
  (match %machine
    ("x86_64" x86_64)
    ("aarch64" aarch64)
    (_ (fail (string-append "the pins are for x86_64 and aarch64, not "
                            %machine)))))

(define (evaluator-graph)
  "Return the one graph that the evaluator cannot give: its own, and busybox."
  (define lock
    (for-this-machine "profiles/pins/trixie.json"
                      "profiles/pins/trixie.arm64.json"))

  (define pins
    (assoc-ref (json-string->scm (read-text (pinlab-file lock))) "packages"))

  (define packages
    (with-dependencies '("nix-bin") pins))

  (define seed
    (table #:kind "seed"
           #:deb "<step:busybox-static>"))

  (define script
    (table #:kind "file"
           #:name "evaluator.sh"
           #:location (pinlab-file "modules/recipes/evaluator.sh")))

  (define debs
    (string-join (map (cut string-append "<step:" <> ">") packages)))

  (define evaluator
    (table #:kind "recipe"
           #:name "evaluator"
           #:system (string-append %machine "-linux")
           #:busybox "<step:seed>/usr/bin/busybox"
           #:script "<step:script>"
           #:environment (table #:debs debs)))

  (table #:wanted (vector "<step:seed>" "<step:evaluator>")
         #:steps (append (table #:seed seed
                                #:script script
                                #:evaluator evaluator)
                         (map (cut download-step <> pins)
                              (cons "busybox-static" packages)))))

(define (fail text)
  "Raise an error that says the last one in TEXT, or else all of it."
  (let ((start (fold-matches "error:" text 0
                             (lambda (found _)
                               (match:end found)))))
    (raise (formatted-message (G_ "~a")
                              (string-trim-both (string-drop text start))))))

(define (build-now files)
  "Build FILES and return their names, even in a dry run, which needs them too."
  (define log
    (open-output-string))

  (define (build store)
    (let ((items (run-with-store store
                                 (mapm %store-monad lower-object files))))
      (build-derivations store
                         (filter derivation? items))
      (map (lambda (item)
             (if (derivation? item)
                 (derivation->output-path item) item)) items)))

  (with-store store
              (guard (problem ((store-protocol-error? problem)
                               (fail (string-append (get-output-string log)
                                                    (store-protocol-error-message
                                                     problem)))))
                     (parameterize ((current-build-output-port log))
                       (set-build-options store
                                          #:print-build-trace #f)
                       (with-build-handler (lambda (continue . _)
                                             (continue #t))
                                           (build store))))))

(define %tools
  (delay (build-now (graph-files (evaluator-graph)))))

(define (evaluator-command home request)
  (let* ((tree (second (force %tools)))
         (libraries (string-append tree "/usr/lib/" %machine "-linux-gnu"))
         (loader (for-this-machine "ld-linux-x86-64.so.2"
                                   "ld-linux-aarch64.so.1")))
    (list (in-vicinity (first (force %tools)) "usr/bin/busybox")
          "env"
          "-i"
          (string-append "HOME=" home)
          (string-append "NIX_CONF_DIR=" home)
          (in-vicinity libraries loader)
          "--library-path"
          (string-append libraries ":" tree "/usr/lib")
          (in-vicinity tree "usr/bin/nix-instantiate")
          "--store"
          "dummy://"
          "--eval"
          "--strict"
          "--json"
          "--argstr"
          "request"
          request
          (pinlab-file "modules/nix/graph.nix"))))

(define (request->graph request)
  "Return the graph for REQUEST, which modules/nix/request.nix describes."
  (define (evaluate home)
    (let* ((asked (in-vicinity home "request.json"))
           (errors (in-vicinity home "errors"))
           (command (evaluator-command home asked)))
      (call-with-output-file asked
        (cut scm->json request <>
             #:unicode #t)
        #:encoding "UTF-8")
      (let ((pipe (with-error-to-file errors
                                      (cut apply open-pipe* OPEN_READ command))))
        (set-port-encoding! pipe "UTF-8")
        (let ((answer (get-string-all pipe)))
          (if (zero? (close-pipe pipe))
              (json-string->scm answer)
              (fail (read-text errors)))))))

  (call-with-temporary-directory evaluate))
