;;; Declarations in memory.  They have the shape that Guile-JSON gives them: a
;;; table is an association list with strings for keys, and an array a vector.

(define-module (pinlab tables)
  #:use-module (guix diagnostics)
  #:use-module (guix i18n)
  #:use-module (ice-9 match)
  #:use-module (json)
  #:use-module (srfi srfi-1)
  #:export (lab-error table-of
                      table-ref
                      table-list
                      table-find
                      table-keys
                      table-values
                      table-map
                      table-merge
                      table-only
                      table-without
                      table-extend
                      sorted-table
                      table->json))

(define (lab-error message . arguments)
  "Raise an error that Guix shows without a backtrace."
  (raise-exception (formatted-message (G_ "pinlab: ~a")
                                      (apply format #f message arguments))))

(define-syntax-rule (table-of (key value) ...)
  "Return the table in which each KEY has its VALUE."
  (list (cons key value) ...))

(define* (table-ref table key
                    #:optional default)
  "Return the value of KEY in TABLE, or DEFAULT if it is missing or null."
  (let ((row (assoc key table)))
    (if (and row
             (not (eq? (cdr row)
                       'null)))
        (cdr row) default)))

(define (table-list table key)
  "Return the array KEY of TABLE as a list, which is empty if there is none."
  (vector->list (table-ref table key #())))

(define (sorted-table table)
  "Return TABLE in the order of its keys, which is the order that Nix has."
  (sort table
        (lambda (one other)
          (string<? (car one)
                    (car other)))))

(define (table-keys table)
  "Return the keys of TABLE, sorted."
  (map car
       (sorted-table table)))

(define (table-values table)
  "Return the values of TABLE, sorted by key."
  (map cdr
       (sorted-table table)))

(define (table-find kind table name)
  "Return the value of NAME in TABLE, whose rows are each a KIND."
  (or (table-ref table name)
      (lab-error "unknown ~a '~a'; choose from: ~a" kind name
                 (string-join (table-keys table) ", "))))

(define (table-map proc table)
  "Return TABLE with each value replaced by (PROC KEY VALUE)."
  (map (match-lambda
         ((key . value) (cons key
                              (proc key value)))) table))

(define (table-only keys table)
  "Return the rows of TABLE that have one of KEYS."
  (filter (lambda (row)
            (member (car row) keys)) table))

(define (table-without keys table)
  "Return the rows of TABLE that have none of KEYS."
  (remove (lambda (row)
            (member (car row) keys)) table))

(define (table-merge . tables)
  "Return the rows of all TABLES.  Of two with one key, the later wins."
  (fold (lambda (later earlier)
          (append (table-without (map car later) earlier) later))
        '() tables))

(define (table-extend parent child)
  "Return PARENT with the rows of CHILD.  Arrays grow; the rest is replaced."
  (define (extend key value)
    (if (vector? value)
        (list->vector (append (table-list parent key)
                              (vector->list value))) value))

  (table-merge parent
               (table-map extend child)))

(define (table->json table)
  "Return TABLE as JSON text with sorted keys."
  (define (in-order value)
    (cond
      ((vector? value)
       (list->vector (map in-order
                          (vector->list value))))
      ((list? value)
       (sorted-table (table-map (lambda (_ inner)
                                  (in-order inner)) value)))
      (else value)))

  (scm->json-string (in-order table)
                    #:unicode #t))
