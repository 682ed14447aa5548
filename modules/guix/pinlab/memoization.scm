;;; Memoization that tells records apart by identity.  That of Guix would hash
;;; and compare the whole graph of steps beneath each argument.

(define-module (pinlab memoization)
  #:export (memoize!))

(define (identity-of value)
  (cond
    ((struct? value)
     (vector (object-address value)))
    ((pair? value)
     (cons (identity-of (car value))
           (identity-of (cdr value))))
    (else value)))

(define (memoized proc)
  (define results
    (make-hash-table))

  (define (recall . arguments)
    ;; A string, since `hash' looks at only the start of a list.  The entry
    ;; holds the arguments, so that their addresses are never used again.
    (let ((key (object->string (identity-of arguments))))
      (car (or (hash-ref results key)
               (hash-set! results key
                          (cons (apply proc arguments) arguments))))))

  (set-procedure-property! recall
                           'documentation
                           (procedure-documentation proc))
  recall)

(define-syntax-rule (memoize! name)
  "Make the procedure NAME give one and the same result for the same arguments."
  (set! name
        (memoized name)))
