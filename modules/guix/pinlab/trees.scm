;;; Trees of unpacked packages, and the images that guests mount.

(define-module (pinlab trees)
  #:use-module (guix gexp)
  #:use-module (pinlab declarations)
  #:use-module (pinlab memoization)
  #:use-module (pinlab pins)
  #:use-module (pinlab recipes)
  #:use-module (pinlab tables)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:export (unpacked package-set
                     set-packages
                     set-closure
                     imager
                     toolchain
                     runner
                     source-archives
                     tree-image
                     python-step
                     trees-beyond
                     symbol-trees
                     placed))

(define* (unpacked lab
                   name
                   pins
                   #:key (files "")
                   (finish ""))
  "Return the tree NAME, with PINS and FILES in it.  The script FINISH has the
last word."
  (recipe-step lab
               "unpack.sh"
               name
               (table-of ("debs" (map pin-origin pins))
                         ("files" files)
                         ("finish" finish))
               #:pins pins))

(define (package-set lab name)
  "Return the table of the package set NAME."
  (table-find "package set"
              (declared-sets lab) name))

(define (set-packages lab name)
  "Return the references in the package set NAME."
  (table-list (package-set lab name) "packages"))

(define (set-closure lab name)
  "Return the pins of the package set NAME."
  (pin-closure lab
               (set-packages lab name)))

(define (imager lab)
  "Return the tree whose tools make images."
  (unpacked lab "imager"
            (set-closure lab "imager")))
(memoize! imager)

(define (toolchain lab)
  "Return the tree that compiles variants and programs."
  (unpacked lab "toolchain"
            (set-closure lab "toolchain")))
(memoize! toolchain)

(define (runner lab)
  "Return the tree with the driver's Python and the emulator."
  (unpacked lab "runner"
            (set-closure lab "runner")
            #:finish (recipe-file "finish-runner.sh")))
(memoize! runner)

(define (source-archives lab reference)
  "Return the archives of the source REFERENCE."
  (let ((pin (source-pin lab reference)))
    (if (pin-ref pin "files")
        (pin-origins pin)
        (list (recipe-step lab "packaged-source.sh"
                           (string-append (pin-name pin) ".orig.tar.xz")
                           (table-of ("deb" (pin-origin pin))
                                     ("package" (pin-name pin))))))))

(define (tree-image lab tree)
  "Return TREE as a file system image."
  (recipe-step lab "image.sh"
               (string-append (step-name tree) "-image")
               (table-of ("tree" tree)
                         ("imager" (imager lab)))))

(define (python-step lab name module-path . arguments)
  "Return what the pinned Python writes, given ARGUMENTS and then its output."
  (recipe-step lab "python.sh" name
               (table-of ("runner" (runner lab))
                         ("modulePath" module-path)
                         ("arguments" arguments))))

(define (unpacked-if-any lab prefix references pins)
  (if (null? pins)
      '()
      (list (unpacked lab
                      (string-append prefix
                                     (reference-name (first references))) pins))))

(define (trees-beyond lab present references)
  "Return a list of the tree that REFERENCES need beyond the pins PRESENT, or
an empty one."
  (unpacked-if-any lab "packages-" references
                   (pins-without present
                                 (pin-closure lab references))))

(define %recover-symbols
  (file-append (recipe-file "symbols") "/recover.py"))

(define (symbol-trees lab row)
  "Return the trees that name the functions of the \"symbols\" of ROW: Debian's
debug packages where they are pinned, else names recovered from the static
archives of its \"dev_packages\"."
  (let* ((symbols (table-list row "symbols"))
         (trees (cut unpacked-if-any lab <> symbols <>))
         (stripped (remove (cut pin-ref <> "debug")
                           (map (cut package-pin lab <>) symbols)))
         (archives (if (null? stripped)
                       '()
                       (filter (compose (cut string-suffix? "-dev" <>)
                                        pin-name)
                               (pin-closure lab
                                            (table-list row "dev_packages"))))))
    (append (trees "debug-"
                   (debug-pins lab symbols))
            (if (null? archives)
                '()
                (list (python-step lab
                                   (string-append "symbols-"
                                                  (reference-name (first
                                                                   symbols)))
                                   ""
                                   %recover-symbols
                                   (first (trees "stripped-" stripped))
                                   (first (trees "archives-" archives))))))))

(define (placed lab name targets)
  "Return a layer with the files in TARGETS, a table by their names in it."
  (recipe-step lab "place.sh" name
               (table-of ("targets" (table-keys targets))
                         ("paths" (map (cut input-as "file" <>)
                                       (table-values targets))))))
