;;; The points of a scenario's axes.  A point is a table with a value for each.

(define-module (pinlab matrix)
  #:use-module (ice-9 match)
  #:use-module (ice-9 string-fun)
  #:use-module (pinlab declarations)
  #:use-module (pinlab tables)
  #:use-module (srfi srfi-1)
  #:use-module (srfi srfi-26)
  #:export (scenario-backends scenario-points substitute-axes))

(define (scenario-backends scenario)
  "Return the back ends that SCENARIO runs on.  The first is its default."
  (vector->list (table-ref scenario "backends" #("exact" "vm" "native"))))

(define (strings array)
  (map (cut format #f "~a" <>)
       (vector->list array)))

(define (axis-values lab axis)
  (define (of-subject? row)
    (member (table-ref (cdr row) "subject")
            (table-list axis "subjects")))

  (match (table-list axis "subjects")
    (() (strings (table-ref axis "values")))
    (_ (table-keys (filter of-subject?
                           (declared-variants lab))))))

(define (product choices)
  "Return every point of CHOICES, a table with a list of values for each axis."
  (fold-right (lambda (axis points)
                (append-map (lambda (value)
                              (map (cut acons
                                        (car axis) value <>) points))
                            (cdr axis)))
              '(())
              (sorted-table choices)))

(define (skipped? scenario point)
  (define (holds? condition)
    (member (table-ref point
                       (car condition))
            (strings (cdr condition))))

  (any (lambda (rule)
         (every holds?
                (table-ref rule "when")))
       (table-values (table-ref scenario "skip"
                                '()))))

(define (scenario-points lab scenario size backend)
  "Return the points that SCENARIO, a table, has at SIZE on BACKEND."
  (define axes
    (table-ref scenario "axes"
               '()))

  (define all
    (table-map (lambda (_ axis)
                 (axis-values lab axis)) axes))

  (define defaults
    (table-map (lambda (name axis)
                 (strings (vector (table-ref axis "default"
                                             (first (table-ref all name))))))
               axes))

  ;; Every scenario has the axis "kernel", whether it declares it or not.
  (define known
    (table-merge (table-of ("kernel" (table-keys (declared-kernels lab)))) all))

  (define (chosen name some)
    (if (equal? some "all")
        (table-find "axis" known name)
        (strings some)))

  (define slices
    (match (table-values (table-ref scenario size
                                    '()))
      (() (list (if (string=? size "quick") defaults all)))
      (tables (map (lambda (slice)
                     (table-merge defaults
                                  (table-map chosen slice))) tables))))

  (remove (lambda (point)
            (skipped? scenario
                      (acons "backend" backend point)))
          (delete-duplicates (append-map product slices))))

(define (substitute-axes point value)
  "Return VALUE with the value of each axis of POINT wherever @AXIS@ stands."
  (define (substitute axis text)
    (string-replace-substring text
                              (string-append "@"
                                             (car axis) "@")
                              (cdr axis)))

  (let visit
    ((value value))
    (cond
      ((string? value)
       (fold substitute value point))
      ((vector? value)
       (list->vector (map visit
                          (vector->list value))))
      ((list? value)
       (table-map (lambda (_ inner)
                    (visit inner)) value))
      (else value))))
