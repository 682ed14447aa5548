# The `lab` command, and what a script's `lab` object runs on a node.
{ config, lib, pkgs, ... }:
let
  inherit (lib) mkOption types;
  cfg = config.pinlab.tools;
in
{
  options.pinlab.tools = {
    enable = lib.mkEnableOption "pinlab's tools for measuring, tracing and capturing";

    command = mkOption {
      type = types.bool;
      default = true;
      description = "Whether to install `lab` itself. It fetches its pinned tools on first use.";
    };

    tracers = mkOption {
      type = types.listOf (types.enum [ "perf" "bpftrace" ]);
      default = [ "perf" "bpftrace" ];
      description = "The tracers to install.";
    };
  };

  config = lib.mkIf cfg.enable {
    environment.systemPackages =
      [ (pkgs.callPackage ./packages/measure.nix { }) pkgs.ethtool pkgs.iproute2 pkgs.tcpdump ]
      ++ map (tracer: pkgs.${tracer}) cfg.tracers
      # Without apt, `lab` downloads and unpacks its Python with these.
      ++ lib.optionals cfg.command [ (import ../nix { }).outputs.packages.lab pkgs.binutils pkgs.curl pkgs.xz ];
  };
}
