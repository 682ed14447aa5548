# The kernel module of multicast local sockets. It is a subject of study, so only a virtual machine loads it.
{ config, lib, pkgs, ... }:
let
  inherit (lib) mkOption types;
  cfg = config.pinlab.multicast;
in
{
  options.pinlab.multicast = {
    enable = lib.mkEnableOption "multicast local sockets, in a virtual machine";

    package = mkOption {
      type = types.package;
      default = config.boot.kernelPackages.callPackage ./packages/mcast.nix { };
      defaultText = lib.literalMD "`mcast`, built for {option}`boot.kernelPackages`";
      description = "The module, its header and its manual page.";
    };

    userMaxBytes = mkOption {
      type = types.nullOr types.ints.positive;
      default = null;
      example = 67108864;
      description = "The memory that one user's sockets may reserve, or null for the module's default.";
    };
  };

  config = lib.mkIf cfg.enable {
    boot.extraModulePackages = [ cfg.package ];
    boot.extraModprobeConfig = lib.mkIf (cfg.userMaxBytes != null) "options mcast user_max_bytes=${toString cfg.userMaxBytes}";
    environment.systemPackages = [ cfg.package ];

    systemd.services.pinlab-multicast = {
      description = "Multicast local sockets";
      wantedBy = [ "multi-user.target" ];
      unitConfig.AssertVirtualization = "vm";
      serviceConfig = {
        Type = "oneshot";
        RemainAfterExit = true;
        ExecStart = "${pkgs.kmod}/bin/modprobe mcast";
      };
    };
  };
}
