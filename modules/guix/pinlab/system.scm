;;; A Guix System with the lab, its tracers and the shaper.

(define-module (pinlab system)
  #:use-module (gnu)
  #:use-module (gnu packages base)
  #:use-module (gnu packages curl)
  #:use-module (gnu packages linux)
  #:use-module (gnu packages networking)
  #:use-module (gnu services networking)
  #:use-module (pinlab packages)
  #:use-module (pinlab shaper)
  #:export (%lab-system))

(define %lab-system
  (operating-system
    (host-name "pinlab")
    (timezone "Etc/UTC")
    (bootloader (bootloader-configuration
                  (bootloader grub-bootloader)
                  (targets '("/dev/vda"))))
    (file-systems (cons (file-system
                          (mount-point "/")
                          (device "/dev/vda1")
                          (type "ext4")) %base-file-systems))
    ;; `lab' fetches its Python with curl, and unpacks it with ar.
    (packages (cons* pinlab
                     binutils
                     curl
                     bpftrace
                     iperf
                     perf
                     %base-packages))
    (services
     (cons* (service dhcpcd-service-type)
            (service ingress-shaper-service-type) %base-services))))
