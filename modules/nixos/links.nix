# Shapes what an interface sends, with the same commands as a scenario's links.
{ config, lib, pkgs, utils, ... }:
let
  python = pkgs.buildPackages.python3.withPackages (packages: [ packages.pydantic ]);

  # Limits that make no sense fail here, in the system's build.
  scriptsFor = device: limits: pkgs.runCommand "pinlab-link-${device}"
    {
      inherit device;
      limits = builtins.toJSON (lib.filterAttrsRecursive (_: value: value != null) limits);
      PYTHONPATH = import ./python-source.nix;
    } ''${python}/bin/python3 -m pinlab.nixos.link_scripts "$device" "$limits" "$out"'';

  serviceFor = device: limits:
    let
      unit = "sys-subsystem-net-devices-${utils.escapeSystemdPath device}.device";
      run = script: "${pkgs.bash}/bin/bash -e ${scriptsFor device limits}/${script}";
    in
    lib.nameValuePair "pinlab-link-${device}" {
      description = "Limits on what ${device} sends";
      wantedBy = [ "multi-user.target" unit ];
      bindsTo = [ unit ];
      after = [ unit ];
      before = [ "network-online.target" ];
      path = [ pkgs.bash pkgs.ethtool pkgs.iproute2 ];
      serviceConfig = {
        Type = "oneshot";
        RemainAfterExit = true;
        ExecStart = run "start";
        # Unlike ExecStop, this also clears up after a start that failed.
        ExecStopPost = run "stop";
      };
    };
in
{
  options.pinlab.links = lib.mkOption {
    type = lib.types.attrsOf (import ./link-options.nix lib);
    default = { };
    example.eth1 = { rate = "3 Mbit/s"; delay = "20 ms"; };
    description = "Limits on what this machine sends, by interface. They replace the interface's root qdisc.";
  };

  config.systemd.services = lib.mapAttrs' serviceFor config.pinlab.links;
}
