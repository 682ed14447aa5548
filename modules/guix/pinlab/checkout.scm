;;; pinlab's own files, and the names in them.  `guix pull' lists a channel's
;;; packages where nothing can be built, so the evaluator cannot give those.

(define-module (pinlab checkout)
  #:use-module (guix build toml)
  #:use-module (guix diagnostics)
  #:use-module (guix i18n)
  #:use-module (guix utils)
  #:use-module (ice-9 ftw)
  #:use-module (ice-9 textual-ports)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:use-module (srfi srfi-34)
  #:export (pinlab-file shipped-tables shipped-names))

;; In a channel, the module is a link into the whole checkout.
(define %checkout
  (let ((module (search-path %load-path "pinlab/checkout.scm")))
    (dirname (dirname (dirname (dirname (canonicalize-path module)))))))

(define (pinlab-file name)
  "Return the absolute name of NAME, a file of pinlab's repository."
  (in-vicinity %checkout name))

(define (entries folder)
  (map (cut in-vicinity
            (pinlab-file folder) <>)
       (scandir (pinlab-file folder)
                (negate (cut string-prefix? "." <>)))))

(define (read-toml file)
  (define text
    (call-with-input-file file
      get-string-all
      #:encoding "UTF-8"))

  (or (false-if-exception (parse-toml text))
      (raise (formatted-message (G_
                                 "Guix cannot read ~a; `lab list' names any mistake in it")
                                file))))

(define (shipped-tables folder)
  "Return the tables in FOLDER by name, as they are written."
  (append-map read-toml
              (filter (cut string-suffix? ".toml" <>)
                      (entries folder))))

(define (scenario-names file)
  (let ((name (basename (dirname file)))
        (backends (or (assoc-ref (read-toml file) "backends")
                      '("exact" "vm" "native"))))
    (append (map (cut string-append name "-" <>) backends)
            (if (member "vm" backends)
                (list (string-append "guests-" name))
                '()))))

(define (builds-here? variant)
  (string-prefix? (or (assoc-ref (cdr variant) "only_on") "")
                  (%current-system)))

(define (shipped-names)
  "Return the names of what modules/nix/offers.nix has for pinlab itself."
  (append '("declarations" "shaper")
          (map car
               (filter builds-here?
                       (shipped-tables "profiles/variants")))
          (map (compose (cut string-append "guest-" <>) car)
               (shipped-tables "profiles/machines"))
          (append-map scenario-names
                      (filter file-exists?
                              (map (cut in-vicinity <> "scenario.toml")
                                   (entries "tests/scenarios"))))))
