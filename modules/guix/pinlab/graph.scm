;;; Turns the steps of a graph into derivations, as modules/nix/steps does for
;;; Nix.  A result's record has a copy of this file, so it uses only Guix.

(define-module (pinlab graph)
  #:use-module (guix base16)
  #:use-module (guix derivations)
  #:use-module (guix diagnostics)
  #:use-module (guix download)
  #:use-module (guix gexp)
  #:use-module (guix i18n)
  #:use-module (guix memoization)
  #:use-module (guix monads)
  #:use-module (guix packages)
  #:use-module (guix store)
  #:use-module (guix utils)
  #:use-module (ice-9 binary-ports)
  #:use-module (ice-9 iconv)
  #:use-module (ice-9 match)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-9)
  #:use-module (srfi srfi-26)
  #:use-module (srfi srfi-34)
  #:export (graph-files))

;; FIELDS is the step's JSON object, and OTHERS the graph's steps by key.
(define-record-type <step>
  (make-step fields others) step?
  (fields step-fields)
  (others step-others))

(define (field step name)
  (assoc-ref (step-fields step) name))

(define (pieces text steps)
  "Split TEXT into strings and those of STEPS that it refers to."
  (let loop
    ((start 0)
     (found '()))
    (let* ((open (string-contains text "<step:" start))
           (key (and open
                     (+ open
                        (string-length "<step:"))))
           (close (and open
                       (string-index text #\> key)))
           (step (and close
                      (hash-ref steps
                                (substring text key close)))))
      (cond
        (step (loop (1+ close)
                    (cons* step
                           (substring text start open) found)))
        (close (loop key
                     (cons (substring text start key) found)))
        (else (reverse (cons (substring text start) found)))))))

(define (file-name item)
  (cond
    ((derivation? item)
     (derivation->output-path item))
    ((derivation-input? item)
     (first (derivation-input-output-paths item)))
    (else item)))

(define (lower-step step)
  (if (field step "input")
      (with-monad %store-monad
                  (return (field step "input")))
      (lower-object step
                    (%current-system)
                    #:target #f)))

(define (as-input item)
  (if (derivation? item)
      (derivation-input item) item))

(define (lower-texts step texts)
  "Return, in the store monad, the store items and derivations that TEXTS of
STEP refer to, and after that list each text with their file names put in."
  (let* ((split (map (cut pieces <>
                          (step-others step)) texts))
         (needed (delete-duplicates (filter step?
                                            (concatenate split)) eq?)))
    (mlet %store-monad
          ((items (mapm %store-monad lower-step needed)))
          (let* ((names (map cons needed
                             (map file-name items)))
                 (name-of (lambda (piece)
                            (or (assq-ref names piece) piece))))
            (return (cons items
                          (map (compose string-concatenate
                                        (cut map name-of <>)) split)))))))

(define* (shell-derivation step
                           busybox
                           command
                           text
                           needs
                           #:optional (for-daemon '()))
  "Return the derivation that runs COMMAND with a file that holds TEXT as $1.
Guix would write an environment as Latin-1, so that has only FOR-DAEMON."
  (mlet %store-monad
        ((file (text-file "text" text)))
        (raw-derivation (field step "name")
                        busybox
                        (list "sh" "-c" command busybox file)
                        #:system (field step "system")
                        #:env-vars for-daemon
                        #:inputs (map as-input
                                      (remove string? needs))
                        #:sources (cons file
                                        (filter string? needs)))))

(define (export-line name value)
  (format #f "export ~a='~a'~%" name
          (string-join (string-split value #\') "'\\''")))

(define (recipe-derivation step names needs busybox script . values)
  (shell-derivation step
                    busybox
                    (string-append ". \"$1\" && exec \"$0\" sh " script)
                    (string-concatenate (map export-line
                                             (cons "busybox" names)
                                             (cons busybox values)))
                    needs
                    (filter (lambda (variable)
                              (string=? (car variable) "exportReferencesGraph"))
                            (map cons names values))))

(define (lower-recipe step)
  (let* ((environment (field step "environment"))
         (names (sort (map car environment) string<?))
         (texts (cons* (field step "busybox")
                       (field step "script")
                       (map (cut assoc-ref environment <>) names))))
    (mlet %store-monad
          ((lowered (lower-texts step texts)))
          (apply recipe-derivation step names lowered))))

(define (lower-text step)
  (mlet %store-monad
        ((lowered (lower-texts step
                               (list (field step "busybox")
                                     (field step "text")))))
        (match lowered
          ((needs busybox text)
           (shell-derivation step busybox "\"$0\" cp \"$1\" \"$out\"" text
                             needs)))))

(define (step->origin step)
  "`lab fetch' puts a mirror's copy in the store, and no download is then made."
  (origin
    (method url-fetch)
    ;; Guix reads a lone file:// address at once, even if the store has the file.
    (uri (if (string-prefix? "file:///run-lab-fetch-for/"
                             (field step "url"))
             (list (field step "url"))
             (field step "url")))
    (file-name (field step "name"))
    (hash (content-hash (base16-string->bytevector (field step "sha256"))
                        sha256))))

(define (step->local-file step location)
  (let* ((top (canonicalize-path location))
         (only (field step "only"))
         (wanted (and (string? only)
                      (make-regexp (string-append "^/(" only ")$")))))
    (define (select? file _)
      (and (not (string=? (basename file) "__pycache__"))
           (or (not wanted)
               (regexp-exec wanted
                            (string-drop file
                                         (string-length top))))))

    (local-file (assume-valid-file-name top)
                (field step "name")
                #:recursive? #t
                #:select? select?)))

(define (read-field port size)
  "Read SIZE bytes of an archive's header, and return them without padding."
  (let ((bytes (get-bytevector-n port size)))
    (when (eof-object? bytes)
      (raise (formatted-message (G_
                                 "the pinned busybox-static has no usr/bin/busybox"))))
    (string-trim-both (bytevector->string bytes "ISO-8859-1")
                      (char-set #\space #\nul))))

(define (archive-member port name widths radix alignment)
  "Return the member NAME of the archive on PORT.  WIDTHS cut each header into
the name, other fields, the size in RADIX, and the rest."
  (match (map-in-order (cut read-field port <>) widths)
    ((found _ digits _)
     (let* ((size (or (string->number digits radix) 0))
            (contents (get-bytevector-n port size)))
       (get-bytevector-n port
                         (modulo (- size) alignment))
       (if (string=? name
                     (string-trim-right found #\/)) contents
           (archive-member port name widths radix alignment))))))

(define (extract-busybox deb)
  (define (data port)
    (read-field port
                (string-length "!<arch>\n"))
    (open-bytevector-input-port (archive-member port "data.tar.xz"
                                                '(16 32 10 2) 10 2)))

  (define archive
    (call-with-decompressed-port 'xz
                                 (call-with-input-file deb
                                   data
                                   #:binary #t) get-bytevector-all))

  (archive-member (open-bytevector-input-port archive) "./usr/bin/busybox"
                  '(100 24 12 376) 8 512))

(define busybox-tree
  (mlambda (deb)
           (fold (cut list <>
                      'directory <>)
                 (list "busybox"
                       'executable
                       (list 'data
                             (extract-busybox deb)))
                 '("bin" "usr" "busybox"))))

(define (built-field step name)
  "Return, in the store monad, the field NAME of STEP once all in it is built."
  (mlet %store-monad
        ((lowered (lower-texts step
                               (list (field step name)))))
        (mbegin %store-monad
                (munless (null? (first lowered))
                         (built-derivations (first lowered)))
                (return (second lowered)))))

(define (lower-file step)
  (mlet %store-monad
        ((location (built-field step "location")))
        (lower-object (step->local-file step location))))

(define (lower-seed step)
  "No builder exists yet that could unpack busybox, so that is done here."
  (mlet %store-monad
        ((deb (built-field step "deb")))
        (interned-file-tree (busybox-tree deb))))

(define-gexp-compiler (step-compiler (step <step>) system target)
  (match (field step "kind")
    ("download" (lower-object (step->origin step) system))
    ("file" (lower-file step))
    ("seed" (lower-seed step))
    ("recipe" (lower-recipe step))
    ("text" (lower-text step))))

(define* (graph-files graph
                      #:optional folder
                      (inputs '()))
  "Return a file-like object for each step that GRAPH, parsed JSON, wants.  In
GRAPH, <step:record> stands for FOLDER, and a key of the association list
INPUTS for its derivation input."
  (define steps
    (make-hash-table))

  (hash-set! steps "record" folder)
  (for-each (match-lambda
              ((key . input) (hash-set! steps key
                                        (make-step (acons "input" input
                                                          '()) steps))))
            inputs)
  (for-each (lambda (entry)
              (hash-set! steps
                         (car entry)
                         (make-step (cdr entry) steps)))
            (assoc-ref graph "steps"))
  (map (lambda (reference)
         (find step?
               (pieces reference steps)))
       (vector->list (assoc-ref graph "wanted"))))
