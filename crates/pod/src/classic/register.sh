# shellcheck shell=sh
# Registers the runner, in its own image, and leaves only the result in its home.
set -e
assets=${RUNNER_ASSETS_DIR:-/runnertmp} home=${RUNNER_HOME:-/runner}
if [ ! -x "$assets/config.sh" ]; then
  echo "The image has no $assets/config.sh. Set RUNNER_ASSETS_DIR to the folder that holds the runner." >&2
  exit 1
fi

# The runner writes beside its programs, and the image's own folder may be read-only.
copy=$home/.paddock-register
rm -rf "$copy" && mkdir "$copy" && cd "$copy"
cp -RL "$assets/bin" "$assets"/*.sh .
[ ! -e "$assets/.env" ] || cp "$assets/.env" .

scope=${RUNNER_ORG:-${RUNNER_REPO:-enterprises/$RUNNER_ENTERPRISE}}
set -- --unattended --replace --url "${GITHUB_URL%/}/$scope" --token "$RUNNER_TOKEN" --name "$RUNNER_NAME" \
  --labels "$RUNNER_LABELS" --work "$RUNNER_WORKDIR"
[ -n "$RUNNER_REPO" ] || set -- "$@" --runnergroup "$RUNNER_GROUP"
[ "$RUNNER_EPHEMERAL" != true ] || [ "$RUNNER_FEATURE_FLAG_ONCE" = true ] || set -- "$@" --ephemeral
[ "$DISABLE_RUNNER_UPDATE" != true ] || set -- "$@" --disableupdate
for pause in 0 1 2 4 8; do
  sleep "$pause"
  ! ./config.sh "$@" || break
done
[ -e .runner ]

mv -f .runner* .credentials* "$home"
cd "$home" && rm -rf "$copy"
