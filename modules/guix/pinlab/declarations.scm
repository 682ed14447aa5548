;;; A lab: pinlab's own declarations, then those under each of its roots, then
;;; the tables given in Scheme.  Later ones add to and replace earlier ones.

(define-module (pinlab declarations)
  #:use-module (guix records)
  #:use-module (ice-9 ftw)
  #:use-module (ice-9 match)
  #:use-module (ice-9 regex)
  #:use-module (json)
  #:use-module (pinlab memoization)
  #:use-module (pinlab tables)
  #:use-module (pinlab toml)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:export (pinlab-file lab
                        lab?
                        %default-lab
                        declared-variants
                        declared-kernels
                        declared-machines
                        declared-sets
                        declared-programs
                        declared-scenario-names
                        declared-scenario
                        declared-locks
                        scenario-programs
                        subject-recipe))

;; In a channel, the module is a link into the whole checkout.
(define %checkout
  (let ((module (search-path %load-path "pinlab/declarations.scm")))
    (dirname (dirname (dirname (dirname (canonicalize-path module)))))))

(define (pinlab-file name)
  "Return the absolute name of NAME, a file of pinlab's repository."
  (in-vicinity %checkout name))

;; ROOTS are folders laid out like pinlab's.  CHANGES has, by variant, a row to
;; inherit from it and take its place.  PINS is a list of lock documents.
(define-record-type* <lab> lab make-lab
  lab?
  (roots lab-roots
         (default '()))
  (variants lab-variants
            (default '()))
  (changes lab-changes
           (default '()))
  (machines lab-machines
            (default '()))
  (scenarios lab-scenarios
             (default '()))
  (programs lab-programs
            (default '()))
  (sets lab-sets
        (default '()))
  (pins lab-pins
        (default '())))

(define %default-lab
  (lab))

(define (everywhere lab name)
  "Return the files called NAME under the roots of LAB."
  (filter file-exists?
          (map (cut in-vicinity <> name)
               (cons %checkout
                     (lab-roots lab)))))

(define (entries folder)
  (map (cut in-vicinity folder <>)
       (scandir folder
                (negate (cut string-prefix? "." <>)) string<?)))

(define (files-in lab folder suffix)
  (filter (cut string-suffix? suffix <>)
          (append-map entries
                      (everywhere lab folder))))

(define (folders-with file parents)
  "Return, by name, the folders in PARENTS that hold FILE."
  (define (holds? folder)
    (file-exists? (in-vicinity folder file)))

  (apply table-merge
         (map (lambda (folder)
                (acons (basename folder) folder
                       '()))
              (filter holds?
                      (append-map entries parents)))))

(define (read-folder folder file)
  (acons "directory" folder
         (read-toml (in-vicinity folder file))))
(memoize! read-folder)

(define (programs-in parents)
  (table-map (lambda (_ folder)
               (read-folder folder "program.toml"))
             (folders-with "program.toml" parents)))

(define (kernel-options file)
  "Return the options in FILE, a fragment of a kernel's configuration."
  (define (option line)
    (match (string-match "^# (CONFIG_[A-Za-z0-9_]+) is not set$" line)
      (#f (and (not (string-match "^[ \t]*(#.*)?$" line)) line))
      (unset (string-append (match:substring unset 1) "=n"))))

  (filter-map option
              (string-split (read-text file) #\newline)))

(define (read-variants file)
  "Return the rows in FILE, whose file names are relative to it."
  (define (anchored row key)
    (map (lambda (name)
           (if (absolute-file-name? name) name
               (in-vicinity (dirname file) name)))
         (table-list row key)))

  (define (anchor _ row)
    (let ((options (append-map kernel-options
                               (anchored row "fragments"))))
      (table-merge row
                   (acons "patches"
                          (list->vector (anchored row "patches"))
                          '())
                   (if (null? options)
                       '()
                       (acons "flags"
                              (list->vector (append options
                                                    (table-list row "flags")))
                              '())))))

  (table-map anchor
             (read-toml file)))

(define (inherited rows name heirs)
  "Return the row NAME of ROWS with all that it inherits."
  (when (member name heirs)
    (lab-error "variant '~a' inherits from itself" name))
  (let ((row (table-find "variant" rows name)))
    (match (table-ref row "inherits")
      (#f row)
      (parent (table-extend (inherited rows parent
                                       (cons name heirs))
                            (table-without '("inherits") row))))))

(define (declared-variants lab)
  "Return the variants of LAB by name, with inheritance applied."
  (let* ((tables (map read-variants
                      (files-in lab "profiles/variants" ".toml")))
         (rows (table-merge (apply table-merge tables)
                            (lab-variants lab))))
    ;; A change is made to the finished row, so its heirs stay as declared.
    (table-map (lambda (name _)
                 (table-extend (inherited rows name
                                          '())
                               (table-ref (lab-changes lab) name
                                          '()))) rows)))
(memoize! declared-variants)

(define (declared-kernels lab)
  "Return the names of LAB's variants of Linux, by what a node calls them."
  (define (kernel-entry row)
    (and (equal? (table-ref (cdr row) "subject") "linux")
         (string-prefix? "linux-"
                         (car row))
         (cons (string-drop (car row)
                            (string-length "linux-"))
               (car row))))

  (filter-map kernel-entry
              (declared-variants lab)))

(define (read-tables files extra)
  (table-merge (apply table-merge
                      (map read-toml files)) extra))

(define (declared-machines lab)
  "Return the machines of LAB by name."
  (read-tables (files-in lab "profiles/machines" ".toml")
               (lab-machines lab)))
(memoize! declared-machines)

(define (declared-sets lab)
  "Return the package sets of LAB by name."
  (read-tables (everywhere lab "profiles/pins/sets.toml")
               (lab-sets lab)))
(memoize! declared-sets)

(define (declared-programs lab)
  "Return, by name, the programs that every scenario of LAB may use."
  (table-merge (programs-in (everywhere lab "modules/programs"))
               (lab-programs lab)))
(memoize! declared-programs)

(define (scenario-programs scenario)
  "Return the programs in the folder of SCENARIO by name."
  (programs-in (list (table-ref scenario "directory"))))

(define (scenarios-or-folders lab)
  (table-merge (folders-with "scenario.toml"
                             (everywhere lab "tests/scenarios"))
               (lab-scenarios lab)))
(memoize! scenarios-or-folders)

(define (declared-scenario-names lab)
  "Return the names of the scenarios of LAB."
  (table-keys (scenarios-or-folders lab)))

(define (declared-scenario lab name)
  "Return the table of the scenario NAME, with its folder as \"directory\"."
  (match (table-find "scenario"
                     (scenarios-or-folders lab) name)
    ((? string? folder)
     (read-folder folder "scenario.toml"))
    (table table)))

(define (declared-locks lab)
  "Return the lock documents of LAB, the earliest first."
  (append (map (cut call-with-input-file <> json->scm
                    #:encoding "UTF-8")
               (files-in lab "profiles/pins" ".json"))
          (lab-pins lab)))

(define (subject-recipe lab name)
  "Return the file of the recipe NAME."
  (let ((file (string-append "modules/recipes/subjects/" name ".sh")))
    (match (everywhere lab file)
      (() (lab-error "no recipe ~a" file))
      (found (last found)))))
