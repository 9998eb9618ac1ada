#!/bin/bash
# Paddock's job hook: tells hookd about the job, then runs the hook that it stands in for.
# Under any name but the two hooks' it is a classic image's `update-status PHASE [MESSAGE]`.
# It uses only bash's builtins. Plain sh must be able to parse it, and skips the report.

field() {
  local text=${2:0:512}
  text=${text//[[:cntrl:]]/}
  text=${text//\\/\\\\}
  body+="\"$1\":\"${text//\"/\\\"}\","
}

call() {
  local LC_ALL=C address=${PADDOCK_HOOKD_URL#*//} host token body run=$GITHUB_RUN_ID
  echo "$BASHPID"
  address=${address%%/*}
  host=${address%:*}
  [[ $run =~ ^[1-9][0-9]{0,17}$ ]] || run=0
  field repository "$GITHUB_REPOSITORY"
  field workflowRef "$GITHUB_WORKFLOW_REF"
  field name "$GITHUB_JOB"
  field workflow "$GITHUB_WORKFLOW"
  field runNumber "$GITHUB_RUN_NUMBER"
  field repositoryOwner "$GITHUB_REPOSITORY_OWNER"
  field action "$GITHUB_ACTION"
  body="\"job\":{$body\"runId\":$run},"
  [ $# = 0 ] || { field phase "$1" && field message "$2"; }
  body="{${body%,}}"
  read -r token <"${PADDOCK_HOOKD_TOKEN_FILE:-${0%job-*}token}"
  exec 3<>"/dev/tcp/${host//[][]/}/${address##*:}" || return
  printf '%s\r\n' "POST /paddock.hook.v1.HookService/$method HTTP/1.1" "Host: $address" \
    "Authorization: Bearer $token" "Content-Type: application/json" "Content-Length: $((${#body} + 2))" \
    "Connection: close" "" "$body" >&3
  read -r _ status _ <&3 && echo "${status//[^0-9]/}"
}

# Nothing in bash limits a name lookup or a connect, so a second process times the first.
report() (
  set +eux
  call "$@" | {
    read -r caller
    read -rt 1.5 status
    [ $? -le 128 ] || kill -KILL "$caller"
    [ "$status" = 200 ] || echo "Paddock's hookd did not confirm $method (${status:-no answer}). The job is not affected."
  }
)

# The hook that the image or envFrom sets. One in the template's env wins, even if it is empty.
inherit() {
  next=
  [ -z "${PADDOCK_NEXT_HOOKS-}" ] || [ ! -e "$PADDOCK_NEXT_HOOKS/$1" ] || IFS= read -r next <"$PADDOCK_NEXT_HOOKS/$1"
}

case $0 in
  *job-started.sh)
    inherit JOB_STARTED
    method=JobStarted next=${PADDOCK_NEXT_HOOK_JOB_STARTED-$next}
    ;;
  *job-completed.sh)
    inherit JOB_COMPLETED
    method=JobCompleted next=${PADDOCK_NEXT_HOOK_JOB_COMPLETED-$next}
    ;;
  *)
    method=UpdateStatus next=
    [ -n "${1-}" ] || { echo "Usage: update-status PHASE [MESSAGE]" >&2 && exit 64; }
    ;;
esac
[ -z "${BASH_VERSION-}" ] || report "$@" </dev/null 2>/dev/null || :

# The next hook may call this one.
unset PADDOCK_NEXT_HOOKS PADDOCK_NEXT_HOOK_JOB_STARTED PADDOCK_NEXT_HOOK_JOB_COMPLETED
# shellcheck disable=SC2016
case $next in
  '') ;;
  *.sh) exec "${BASH:-sh}" -e "$next" ;;
  *.ps1) PADDOCK_HOOK=$next exec pwsh -command '. $env:PADDOCK_HOOK' ;;
  *.js)
    read -r worker 2>/dev/null <"/proc/$PPID/cmdline" || :
    for node in "${worker%/bin*/Runner.Worker*}"/externals/node??/bin/node; do
      [ ! -x "$node" ] || exec "$node" "$next"
    done
    exec node "$next"
    ;;
  *) echo "The job hook $next must end in .sh, .ps1 or .js." >&2 && exit 1 ;;
esac
