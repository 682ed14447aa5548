;;; The ingress shaper as a stock package, and as a service of Guix System.

(define-module (pinlab shaper)
  #:use-module (gnu services)
  #:use-module (gnu services dbus)
  #:use-module (gnu services shepherd)
  #:use-module (gnu system shadow)
  #:use-module (guix build-system gnu)
  #:use-module (guix gexp)
  #:use-module ((guix licenses)
                #:prefix license:)
  #:use-module (guix packages)
  #:use-module (guix records)
  #:use-module (guix utils)
  #:use-module (pinlab checkout)
  #:use-module (pinlab upstream)
  #:use-module (srfi srfi-1)
  #:export (ingress-shaper-configuration ingress-shaper-configuration?
                                         ingress-shaper-service-type))

(define-public ingress-shaper
  (package
    (name "ingress-shaper")
    (version "1.0")
    (source
     (local-file (assume-valid-file-name (pinlab-file
                                          "modules/programs/shaper"))
                 #:recursive? #t))
    (build-system gnu-build-system)
    (arguments
     (list
      #:tests? #f ;they are scenarios, which need guests
      #:make-flags
      #~(list (string-append "CC="
                             #$(cc-for-target))
              (string-append "PREFIX="
                             #$output)
              (string-append "POLICY_DIR="
                             #$output "/etc/dbus-1/system.d"))
      #:phases
      #~(modify-phases %standard-phases
          (replace 'configure
            (lambda _
              (substitute* "Makefile"
                (("libsystemd")
                 "libelogind")))))))
    (native-inputs (filter-map guix-package
                               '(pkg-config)
                               '(pkg-config)))
    (inputs (filter-map guix-package
                        '(freedesktop linux)
                        '(elogind libmnl)))
    (supported-systems '("x86_64-linux" "aarch64-linux"))
    (home-page #f)
    (synopsis "Limit incoming background traffic in favour of media streams")
    (description
     "Players register their streams with this daemon over D-Bus, and report
how full their buffers are.  It limits all other incoming traffic while a
buffer is in danger.")
    (license license:expat)))

;; OPTIONS are those of ingress-shaper(8), as a list of strings.
(define-record-type* <ingress-shaper-configuration>
                     ingress-shaper-configuration
                     make-ingress-shaper-configuration
  ingress-shaper-configuration?
  (package
    shaper-package
    (default ingress-shaper))
  (options shaper-options
           (default '())))

(define %account
  "ingress-shaper")

(define (accounts _)
  (list (user-group
          (name %account)
          (system? #t))
        (user-account
          (name %account)
          (group %account)
          (system? #t)
          (comment "Ingress shaper")
          (home-directory "/var/empty")
          (shell (file-append (required-package 'admin
                                                'shadow) "/sbin/nologin")))))

(define (shaper-command config)
  "Return the command that runs the daemon with CAP_NET_ADMIN and no more."
  (list (file-append (required-package 'linux
                                       'libcap) "/sbin/capsh")
        "--keep=1"
        (string-append "--user=" %account)
        "--caps=cap_net_admin=eip"
        "--addamb=cap_net_admin"
        "--no-new-privs"
        #~(string-append "--shell="
                         #$(shaper-package config) "/sbin/ingress-shaper")
        "--"))

(define (shaper-shepherd-services config)
  (list (shepherd-service (documentation "Run the ingress shaper.")
                          (provision '(ingress-shaper))
                          (requirement '(dbus-system user-processes))
                          (start #~(make-forkexec-constructor (list #$@(shaper-command
                                                                        config)
                                                                    #$@(shaper-options
                                                                        config))))
                          (stop #~(make-kill-destructor)))))

(define ingress-shaper-service-type
  (service-type (name 'ingress-shaper)
                (extensions (list (service-extension
                                   shepherd-root-service-type
                                   shaper-shepherd-services)
                                  (service-extension account-service-type
                                                     accounts)
                                  (service-extension dbus-root-service-type
                                                     (compose list
                                                              shaper-package))))
                (default-value (ingress-shaper-configuration))
                (description
                 "Run the ingress shaper, which limits incoming background traffic in
favour of registered media streams.")))
