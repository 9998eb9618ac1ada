# shellcheck shell=sh
# Runs in the runner's own image before the runner does. Usage: prepare.sh CA FOLDER
# The image's public roots, and the private CA.
if [ -r "$1" ]; then
  for roots in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem /dev/null; do
    [ ! -r "$roots" ] || break
  done
  { cat "$roots" && echo && cat "$1"; } >"$2/ca-certificates.crt" || exit
fi
# The image's /etc/environment, and the proxy.
{ cat /etc/environment && echo; env | grep -iE '^(https?|no)_proxy='; } 2>/dev/null | grep . >"$2/environment"
exit 0
