;;; Reads TOML 1.0, except for dates.  (guix build toml) will not do: it drops
;;; empty tables and arrays of tables, and gives [] and {} the same value.

(define-module (pinlab toml)
  #:use-module (ice-9 match)
  #:use-module (ice-9 textual-ports)
  #:use-module (pinlab tables)
  #:use-module (srfi srfi-1)
  #:export (read-text read-toml))

(define (read-text file)
  "Return the text of FILE, without a byte order mark or carriage returns at
the ends of lines."
  (define (without-return line)
    (if (string-suffix? "\r" line)
        (string-drop-right line 1) line))

  (let ((text (call-with-input-file file
                get-string-all
                #:encoding "UTF-8")))
    (string-join (map without-return
                      (string-split (string-trim text
                                                 (integer->char 65279))
                                    #\newline)) "\n")))

(define (fail port message . arguments)
  (lab-error "~a:~a: ~a"
             (port-filename port)
             (+ 1
                (port-line port))
             (apply format #f message arguments)))

(define (take-while-in characters port)
  "Read from PORT for as long as it has CHARACTERS, and return them."
  (let loop
    ((taken '()))
    (let ((next (peek-char port)))
      (if (and (char? next)
               (char-set-contains? characters next))
          (loop (cons (read-char port) taken))
          (reverse-list->string taken)))))

(define (take? character port)
  "Read CHARACTER from PORT, if it comes next."
  (and (eqv? character
             (peek-char port))
       (read-char port)))

(define (expect character port)
  (take-while-in char-set:blank port)
  (unless (take? character port)
    (fail port "expected '~a'" character)))

(define (skip-filler port)
  "Skip white space and comments."
  (take-while-in char-set:whitespace port)
  (when (take? #\# port)
    (get-line port)
    (skip-filler port)))

(define %escapes
  (map cons
       (string->list "btnfr\"\\")
       (string->list "\b\t\n\f\r\"\\")))

(define (read-escape port)
  "Return the list of characters that the text after a backslash stands for."
  (define (code-point digits)
    (match (string->number (get-string-n port digits) 16)
      (#f (fail port "expected ~a hexadecimal digits" digits))
      (number (list (integer->char number)))))

  (cond
    ((take? #\u port)
     (code-point 4))
    ((take? #\U port)
     (code-point 8))
    ((not (string-null? (take-while-in char-set:whitespace port)))
     '())
    ((assv-ref %escapes
               (read-char port))
     => list)
    (else (fail port "unknown escape sequence"))))

(define (read-string-body mark long? port)
  "Read up to the closing MARK, or to three of them if LONG?."
  (let loop
    ((taken '()))
    (let ((next (read-char port)))
      (cond
        ((or (eof-object? next)
             (and (eqv? next #\newline)
                  (not long?)))
         (fail port "a string does not end"))
        ((and (eqv? next #\\)
              (eqv? mark #\"))
         (loop (append (read-escape port) taken)))
        ((not (eqv? next mark))
         (loop (cons next taken)))
        ((not long?)
         (reverse-list->string taken))
        (else (let ((marks (cons mark
                                 (string->list (take-while-in (char-set mark)
                                                              port)))))
                (if (< (length marks) 3)
                    (loop (append marks taken))
                    (reverse-list->string (append (drop marks 3) taken)))))))))

(define (read-quoted port)
  (let ((mark (read-char port)))
    (cond
      ((not (take? mark port))
       (read-string-body mark #f port))
      ((take? mark port)
       (take? #\newline port)
       (read-string-body mark #t port))
      (else ""))))

(define %bare-key
  (char-set-adjoin (char-set-intersection char-set:letter+digit char-set:ascii)
                   #\- #\_))

(define (read-key port)
  "Return the parts of a dotted key."
  (take-while-in char-set:blank port)
  (let ((part (if (memv (peek-char port)
                        '(#\" #\'))
                  (read-quoted port)
                  (match (take-while-in %bare-key port)
                    ("" (fail port "expected a key"))
                    (bare bare)))))
    (take-while-in char-set:blank port)
    (cons part
          (if (take? #\. port)
              (read-key port)
              '()))))

(define (read-word port)
  "Read a boolean or a number."
  (let* ((word (take-while-in (char-set-adjoin %bare-key #\+ #\.) port))
         (digits (string-delete #\_ word)))
    (cond
      ((member word
               '("true" "false"))
       (string=? word "true"))
      ((string->number (if (any (lambda (radix)
                                  (string-prefix? radix word))
                                '("0x" "0o" "0b"))
                           (string-replace digits "#" 0 1) digits))
       => identity)
      (else (fail port "expected a value, not '~a'" word)))))

(define (read-until closer read-item seed port)
  "Fold READ-ITEM over the items, separated by commas, up to CLOSER."
  (skip-filler port)
  (if (take? closer port) seed
      (let ((result (read-item seed)))
        (skip-filler port)
        (unless (or (take? #\, port)
                    (eqv? closer
                          (peek-char port)))
          (fail port "expected ',' or '~a'" closer))
        (read-until closer read-item result port))))

(define (read-value port)
  (define (read-element elements)
    (cons (read-value port) elements))

  (take-while-in char-set:blank port)
  (cond
    ((memv (peek-char port)
           '(#\" #\'))
     (read-quoted port))
    ((take? #\[ port)
     (list->vector (reverse (read-until #\] read-element
                                        '() port))))
    ((take? #\{ port)
     (read-until #\}
                 (lambda (table)
                   (read-row table
                             '() port))
                 '() port))
    (else (read-word port))))

(define (update table keys proc port)
  "Return TABLE with PROC applied to the value at KEYS, or to 'missing.  A key
that leads to an array of tables means the last of them."
  (define (descend value)
    (match (if (vector? value)
               (reverse (vector->list value))
               '())
      (((? list? final) . earlier) (list->vector (reverse (cons (descend final)
                                                                earlier))))
      (_ (unless (or (list? value)
                     (eq? value
                          'missing))
           (fail port "'~a' is no table"
                 (car keys)))
         (update (if (list? value) value
                     '())
                 (cdr keys) proc port))))

  (acons (car keys)
         ((if (null? (cdr keys)) proc descend)
          (table-ref table
                     (car keys)
                     'missing))
         (alist-delete (car keys) table)))

(define (read-row table header port)
  "Read KEY = VALUE, and add it to the part of TABLE that HEADER names."
  (let* ((keys (read-key port))
         (value (begin
                  (expect #\= port)
                  (read-value port))))
    (update table
            (append header keys)
            (match-lambda
              ('missing value)
              (_ (fail port "'~a' is given twice"
                       (last keys)))) port)))

(define (read-header table port)
  "Read [KEYS] or [[KEYS]] from after the first bracket.  Return TABLE with
that table added, and the keys."
  (let* ((array? (take? #\[ port))
         (keys (read-key port)))
    (define (begin-table old)
      (cond
        ((eq? old
              'missing)
         (if array?
             (vector '())
             '()))
        ((and array?
              (vector? old))
         (list->vector (append (vector->list old)
                               '(()))))
        ((and (not array?)
              (list? old))
         old)
        (else (fail port "'~a' is given twice"
                    (last keys)))))

    (expect #\] port)
    (when array?
      (expect #\] port))
    (values (update table keys begin-table port) keys)))

(define (read-toml file)
  "Return the table in FILE."
  (let ((port (open-input-string (read-text file))))
    (set-port-filename! port file)
    (let loop
      ((table '())
       (header '()))
      (skip-filler port)
      (cond
        ((eof-object? (peek-char port))
         table)
        ((take? #\[ port)
         (call-with-values (lambda ()
                             (read-header table port)) loop))
        (else (loop (read-row table header port) header))))))
