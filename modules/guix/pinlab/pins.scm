;;; Turns references, NAME or NAME/SUITE, into pinned files.

(define-module (pinlab pins)
  #:use-module (guix base16)
  #:use-module (guix download)
  #:use-module (guix packages)
  #:use-module (ice-9 match)
  #:use-module (pinlab declarations)
  #:use-module (pinlab memoization)
  #:use-module (pinlab tables)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-9)
  #:use-module (srfi srfi-26)
  #:export (%default-suite reference-name
                           reference-suite
                           store-name
                           pin?
                           pin-name
                           pin-suite
                           pin-key
                           pin-ref
                           pin-version
                           pin-origin
                           pin-origins
                           package-pin
                           source-pin
                           pin-closure
                           pins-without
                           debug-pins))

(define %default-suite
  "trixie")

(define (reference-name reference)
  "Return the package that REFERENCE names."
  (first (string-split reference #\/)))

(define (reference-suite reference)
  "Return the Debian suite that REFERENCE names."
  (match (string-split reference #\/)
    ((_)
     %default-suite)
    ((_ suite)
     suite)))

(define %store-characters
  (char-set-union (char-set-intersection char-set:letter+digit char-set:ascii)
                  (string->char-set "+._=-")))

(define (store-name name)
  "Return NAME as the name of a store item."
  (string-map (lambda (character)
                (if (char-set-contains? %store-characters character) character
                    #\_))
              (if (string-prefix? "." name)
                  (string-append "_" name) name)))

;; ROW is the pin's line in its lock file.
(define-record-type <pin>
  (make-pin name suite row) pin?
  (name pin-name)
  (suite pin-suite)
  (row pin-row))

(define (pin-ref pin key)
  "Return the field KEY of PIN, or #f."
  (table-ref (pin-row pin) key))

(define (pin-version pin)
  "Return Debian's version of PIN."
  (pin-ref pin "version"))

(define (pin-key pin)
  "Return PIN as NAME/SUITE."
  (string-append (pin-name pin) "/"
                 (pin-suite pin)))

(define (later-row earlier later)
  "Return what counts of two pins with one name.  Those of one file add up,
since a package that was pinned for its symbols alone lists no dependencies."
  (if (and (table-ref later "sha256")
           (equal? (table-ref earlier "sha256")
                   (table-ref later "sha256")))
      (table-extend earlier later) later))

(define (pin-index lab)
  (define index
    (make-hash-table))

  (define (add! kind suite name row)
    (let* ((key (list kind name suite))
           (earlier (or (and=> (hash-ref index key) pin-row)
                        '())))
      (hash-set! index key
                 (make-pin name suite
                           (later-row earlier row)))))

  (for-each (lambda (lock)
              (for-each (lambda (kind)
                          (table-map (cut add! kind
                                          (table-ref lock "suite") <> <>)
                                     (table-ref lock kind
                                                '())))
                        '("packages" "sources")))
            (declared-locks lab))
  index)
(memoize! pin-index)

(define (look-up lab kind reference)
  (or (hash-ref (pin-index lab)
                (list kind
                      (reference-name reference)
                      (reference-suite reference)))
      (lab-error "'~a' is not pinned; run `lab pin`" reference)))

(define (package-pin lab reference)
  "Return the pin of the binary package REFERENCE."
  (look-up lab "packages" reference))

(define (source-pin lab reference)
  "Return the pin of the source REFERENCE.  That of a Debian kernel, with
Debian's patches applied, is a binary package."
  (look-up lab
           (if (string-prefix? "linux-source-" reference) "packages" "sources")
           reference))

(define (relative lab pin name)
  (look-up lab "packages"
           (string-append name "/"
                          (pin-suite pin))))

(define (pin-closure lab references)
  "Return the pins of REFERENCES and of all that they depend on, sorted."
  (define seen
    (make-hash-table))

  (define (visit pin)
    (unless (hashq-ref seen pin)
      (hashq-set! seen pin
                  (pin-key pin))
      (for-each (compose visit
                         (cut relative lab pin <>))
                (table-list (pin-row pin) "depends"))))

  (for-each (compose visit
                     (cut package-pin lab <>)) references)
  (table-values (hash-map->list xcons seen)))
(memoize! pin-closure)

(define (pins-without present wanted)
  "Return the pins of WANTED that are not PRESENT."
  (remove (cut memq <> present) wanted))

(define (debug-pins lab references)
  "Return the pinned debug packages of REFERENCES."
  (filter-map (lambda (pin)
                (and=> (pin-ref pin "debug")
                       (cut relative lab pin <>)))
              (map (cut package-pin lab <>) references)))

(define (file-origin pin file)
  "Return the origin of FILE, a table with a path and a hash.  `lab fetch'
puts a mirror's copy in the store, and the download is then skipped."
  (origin
    (method url-fetch)
    (uri (string-join (list "https://snapshot.debian.org/archive"
                            (or (pin-ref pin "archive") "debian")
                            (pin-ref pin "snapshot")
                            (table-ref file "path")) "/"))
    (file-name (store-name (basename (table-ref file "path"))))
    (hash (content-hash (base16-string->bytevector (table-ref file "sha256"))
                        sha256))))

(define (pin-origin pin)
  "Return the origin of PIN, a binary package."
  (file-origin pin
               (pin-row pin)))
(memoize! pin-origin)

(define (pin-origins pin)
  "Return the origins of the archives of PIN, a source."
  (map (cut file-origin pin <>)
       (table-list (pin-row pin) "files")))
(memoize! pin-origins)
