# Turns a step into a Nix derivation. modules/guix/pinlab/graph.scm does that for Guix.
with builtins;
let
  writeText = { name, system, busybox, text, ... }: {
    inherit name system text;
    builder = busybox;
    args = [ "sh" "-c" ''"$0" cp "$textPath" "$out"'' busybox ];
    passAsFile = [ "text" ];
    preferLocalBuild = true;
  };

  fixedOutput = sha256: attributes:
    derivation (attributes // { outputHashMode = "flat"; outputHashAlgo = "sha256"; outputHash = sha256; });

  file = { name, location, only ? null }: path {
    inherit name;
    path = location;
    filter = entry: _: baseNameOf entry != "__pycache__"
      && (only == null || match only (substring (stringLength (toString location) + 1) (-1) entry) != null);
  };
in
{
  inherit file;

  # `lab fetch` puts a mirror's copy in the store, and the download is then skipped.
  download = { name, url, sha256 }: fixedOutput sha256 {
    inherit name url;
    builder = "builtin:fetchurl";
    system = "builtin";
    urls = [ url ];
    preferLocalBuild = true;
    impureEnvVars = [ "http_proxy" "https_proxy" "no_proxy" ];
  };

  # In place of a download that has no address. It has that one's store path, so nothing else is built again.
  fetchWith = recipe: download: fixedOutput download.outputHash (recipe.drvAttrs // {
    inherit (download) name preferLocalBuild;
    impureEnvVars = download.impureEnvVars ++ [ "NIX_SSL_CERT_FILE" ];
  });

  seed = { name, system, deb, dataSha256 }: derivation {
    inherit name;
    system = "builtin";
    builder = "builtin:unpack-channel";
    channelName = "usr";
    src = fixedOutput dataSha256 {
      name = "busybox-data.tar.xz";
      inherit system deb;
      builder = "/bin/sh";
      args = [ (file { name = "cut-member.sh"; location = ../../recipes/cut-member.sh; }) ];
    };
    preferLocalBuild = true;
  };

  recipe = { name, system, busybox, script, environment }:
    derivation (environment // { inherit name system busybox; builder = busybox; args = [ "sh" script ]; });

  json = step: derivation (writeText (step // { text = toJSON step.value; }));

  # The link between the two has a fixed output, so `step` keeps its store path however `check` changes.
  afterCheck = { system, busybox, check, declaration }: step:
    let
      text = hashString "sha256" (toJSON declaration);
      checked = fixedOutput (hashString "sha256" text) (writeText { name = "checked"; inherit system busybox text; } // { inherit check; });
    in
    step // derivation (step.drvAttrs // { inherit checked; });
}
