;;; Compiles variants and programs with the pinned toolchain.

(define-module (pinlab builds)
  #:use-module (gcrypt hash)
  #:use-module (guix base16)
  #:use-module (guix gexp)
  #:use-module (guix hash)
  #:use-module (guix records)
  #:use-module (guix store)
  #:use-module (ice-9 match)
  #:use-module (pinlab declarations)
  #:use-module (pinlab memoization)
  #:use-module (pinlab pins)
  #:use-module (pinlab recipes)
  #:use-module (pinlab tables)
  #:use-module (pinlab trees)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:use-module (srfi srfi-71)
  #:export (variant variant?
                    variant-name
                    variant-row
                    variant-compiled?
                    variant-tree
                    lookup-variant
                    variant-layers
                    variant-provenance
                    program
                    tool))

;; RELEASE is the other Debian release that a binary variant comes from, or #f.
(define-record-type* <variant> variant make-variant
  variant?
  (name variant-name)
  (row variant-row)
  (compiled? variant-compiled?)
  (release variant-release
           (default #f))
  (tree variant-tree
        (delayed)))

(define (variant-subject variant)
  (table-ref (variant-row variant) "subject"))

(define (sysroot lab variant references)
  "Return the layer that makes the compiler target the release of VARIANT."
  (let ((suite (variant-release variant))
        (pins (pin-closure lab references)))
    (unless (member "libc6-dev"
                    (map pin-name pins))
      (lab-error
       "to build against variant '~a', add libc6-dev/~a to its dev_packages"
       (variant-name variant) suite))
    (recipe-step lab "sysroot.sh"
                 (string-append "sysroot-" suite)
                 (table-of ("suite" suite)
                           ("tree" (unpacked lab
                                             (string-append "dev-" suite) pins))))))

(define (source-inputs lab subject row)
  "Return the inputs of build.sh that hold the source of ROW."
  (define (archives)
    (or (and=> (table-ref row "source")
               (cut source-archives lab <>))
        '()))

  (define (from-tree tree)
    (table-of ("archives" '())
              ("sourceTree" tree)))

  (cond
    ((table-ref row "tree")
     (from-tree (input-as "source"
                          (table-ref row "tree"))))
    ((table-ref row "source_folder")
     (from-tree (recipe-step lab "source-folder.sh"
                             (string-append subject "-source")
                             (table-of ("archives" (archives))
                                       ("folder" (table-ref row
                                                            "source_folder"))))))
    (else (table-of ("archives" (archives))
                    ("sourceTree" "")))))

(define (build-trees lab row against)
  "Return the root in which ROW is built AGAINST some variants, from the top."
  (define (packages-for key row)
    (append (table-list row key)
            (table-list row "packages")))

  (define foreign
    (filter variant-release against))

  (define (foreign-package? reference)
    (member (reference-suite reference)
            (map variant-release foreign)))

  ;; What is of another release goes into its sysroot.  The tools stay ours.
  (let ((theirs ours
                (partition foreign-package?
                           (append (packages-for "build_packages" row)
                                   (append-map (cut packages-for
                                                    "dev_packages" <>)
                                               (map variant-row against))))))
    (append (map variant-tree
                 (filter variant-compiled? against))
            (map (cut sysroot lab <> theirs) foreign)
            (trees-beyond lab
                          (step-pins (toolchain lab)) ours)
            (list (toolchain lab)))))

(define* (compiled lab
                   name
                   row
                   recipe
                   #:key subject
                   (against '())
                   (folders '())
                   (program ""))
  (recipe-step lab "build.sh" name
               (append (table-of ("recipe" recipe)
                                 ("folders" folders)
                                 ("program" program)
                                 ("subject" subject)
                                 ("trees" (build-trees lab row against))
                                 ("patches" (map input
                                                 (table-list row "patches")))
                                 ("flags" (table-list row "flags"))
                                 ("cflags" (string-join (table-list row
                                                                    "cflags")))
                                 ("enter" (recipe-file "enter.sh"))
                                 ("inside" (recipe-file "inside.sh")))
                       (source-inputs lab subject row))))

(define (binary-release name row)
  "Return the other Debian release that the packages of ROW are of, or #f."
  (match (delete-duplicates (map reference-suite
                                 (table-list row "packages")))
    ((suite)
     (and (not (string=? suite %default-suite)) suite))
    (suites (lab-error
             "variant '~a' mixes packages of ~a; take all from one release"
             name
             (string-join suites " and ")))))

(define (row->variant lab row-name table)
  (let ((subject (table-ref table "subject"))
        (source? (and (or (table-ref table "source")
                          (table-ref table "tree")) #t)))
    (variant (name row-name)
             (row table)
             (compiled? source?)
             ;; A kernel needs no libraries.
             (release (and (not source?)
                           (not (string=? subject "linux"))
                           (binary-release name row)))
             (tree (if source?
                       (compiled lab
                                 name
                                 row
                                 (input (subject-recipe lab
                                                        (table-ref row
                                                                   "recipe"
                                                                   subject)))
                                 #:subject subject)
                       (unpacked lab name
                                 (pin-closure lab
                                              (table-list row "packages"))))))))

(define (lookup-variant lab name)
  "Return the variant NAME of LAB."
  (row->variant lab name
                (table-find "variant"
                            (declared-variants lab) name)))
(memoize! lookup-variant)

(define (variant-layers lab variant)
  "Return what VARIANT adds to a node, besides its packages."
  (append (if (variant-compiled? variant)
              (list (variant-tree variant))
              '())
          (symbol-trees lab
                        (variant-row variant))))

(define (tree-digest folder)
  "Return the digest that Nix's results give for FOLDER, so that the same
source has the same provenance."
  (let ((hash (file-hash* folder
                          #:recursive? #t
                          #:select? (lambda (file _)
                                      (not (cache-folder? file))))))
    (parameterize ((%store-prefix "/nix/store"))
      (string-take (basename (fixed-output-path "source" hash
                                                #:recursive? #t)) 12))))
(memoize! tree-digest)

(define (source-description lab row)
  (define (versioned look-up reference)
    (string-append reference " "
                   (pin-version (look-up lab reference))))

  (cond
    ((table-ref row "tree")
     (format #f "~a (~a)"
             (table-ref row "tree_origin" "a folder")
             (tree-digest (table-ref row "tree"))))
    ((table-ref row "source")
     (versioned source-pin
                (table-ref row "source")))
    (else (string-join (map (cut versioned package-pin <>)
                            (table-list row "packages")) ", "))))

(define (variant-provenance lab variant)
  "Return the table that a result keeps of VARIANT."
  (define (describe patch)
    (string-append (basename patch) " sha256:"
                   (bytevector->base16-string (file-sha256 patch))))

  (define prefix
    (cond
      ((variant-compiled? variant)
       "/usr/local")
      ((variant-release variant)
       (format #f "/opt/releases/~a/usr"
               (variant-release variant)))
      (else "/usr")))

  (let ((row (variant-row variant)))
    (append (table-of ("prefix" prefix)
                      ("patches" (list->vector (map describe
                                                    (table-list row "patches"))))
                      ("source" (source-description lab row)))
            (table-only '("subject" "flags" "cflags" "packages"
                          "measurement_only") row))))

(define %headers
  (local-file (assume-valid-file-name (pinlab-file "modules/programs/measure"))
              "include"
              #:recursive? #t
              #:select? (lambda (file _)
                          (string=? (basename file) "pinlab.h"))))

(define (program-folders table name)
  "Return the folder of the program NAME and of all that it uses, nearest first."
  (let loop
    ((waiting (list name))
     (seen '()))
    (match waiting
      (() (map (lambda (name)
                 (input-as name
                           (table-ref (table-ref table name) "directory")))
               (reverse seen)))
      (((? (cut member <> seen)) . rest) (loop rest seen))
      ((next . rest) (loop (append rest
                                   (table-list (table-find "program" table
                                                           next) "uses"))
                           (cons next seen))))))

(define (program lab table candidates name)
  "Return the program NAME of TABLE, built for a node whose variants are
CANDIDATES."
  (let* ((row (table-find "program" table name))
         (subjects (table-list row "subjects"))
         (linked (filter (compose (cut member <> subjects) variant-subject)
                         candidates)))
    (unless (or (null? subjects)
                (= 1
                   (length linked)))
      (lab-error "program '~a' needs exactly one variant of ~a on its node"
                 name
                 (string-join subjects " or ")))
    (compiled lab
              (string-join (cons name
                                 (map variant-name linked)) "-")
              row
              (recipe-file "program.sh")
              #:against linked
              #:program name
              #:subject (string-concatenate (map variant-subject linked))
              #:folders (cons %headers
                              (program-folders table name)))))

(define (tool lab name)
  "Return the program NAME, which is built against no variant."
  (program lab
           (declared-programs lab)
           '() name))
