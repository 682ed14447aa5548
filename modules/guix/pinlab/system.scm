;;; A Guix System with the lab, its tracers and the shaper.

(define-module (pinlab system)
  #:use-module (gnu)
  #:use-module (gnu services networking)
  #:use-module (pinlab packages)
  #:use-module (pinlab shaper)
  #:use-module (pinlab upstream)
  #:use-module (srfi srfi-1)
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
    (packages (append (list pinlab)
                      (filter-map guix-package
                                  '(linux networking linux)
                                  '(bpftrace iperf perf)) %base-packages))
    (services
     (cons* (service dhcpcd-service-type)
            (service ingress-shaper-service-type) %base-services))))
