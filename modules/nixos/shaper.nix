# The ingress shaper, with the unit and the D-Bus policy that its package brings.
{ config, lib, pkgs, utils, ... }:
let
  inherit (lib) mkOption types;
  cfg = config.pinlab.shaper;

  command = [ (lib.getExe cfg.package) ]
    ++ map (pattern: "--interface=${pattern}") cfg.interfaces
    ++ lib.mapAttrsToList (name: value: "--${name}=${toString value}") cfg.settings;
in
{
  options.pinlab.shaper = {
    enable = lib.mkEnableOption "the daemon that limits incoming background traffic in favour of media streams";

    package = mkOption {
      type = types.package;
      default = pkgs.callPackage ./packages/shaper.nix { };
      defaultText = lib.literalMD "`ingress-shaper`, built from pinlab's source";
      description = "The daemon's package.";
    };

    interfaces = mkOption {
      type = types.listOf types.str;
      default = [ ];
      example = [ "wl*" ];
      description = "Names or globs of the interfaces that it may shape. Without any, it may shape all.";
    };

    settings = mkOption {
      type = types.attrsOf (types.either types.str types.int);
      default = { };
      example = { minimum = "1Mbit"; streams-per-user = 4; };
      description = "The options of ingress-shaper(8). Any that it would refuse fail the system's build.";
    };
  };

  config = lib.mkIf cfg.enable {
    environment.systemPackages = [ cfg.package ];
    services.dbus.packages = [ cfg.package ];
    systemd.packages = [ cfg.package ];

    users.users.ingress-shaper = { isSystemUser = true; group = "ingress-shaper"; };
    users.groups.ingress-shaper = { };

    systemd.services.ingress-shaper = {
      wantedBy = [ "multi-user.target" ];
      # The empty line takes back the packaged unit's command.
      serviceConfig.ExecStart = [ "" (utils.escapeSystemdExecArgs command) ];
    };

    # Bad settings end the daemon with status 2. With good ones it gets as far as the missing bus, and ends with 1.
    system.checks = [
      (pkgs.runCommand "ingress-shaper-settings" { DBUS_SYSTEM_BUS_ADDRESS = "unix:path=/dev/null"; } ''
        ${lib.escapeShellArgs command} || test $? = 1
        touch "$out"
      '')
    ];
  };
}
