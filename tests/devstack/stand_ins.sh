#!/bin/bash
# Runs one phase of the plugin as DevStack would, with stand-ins for DevStack's functions.
# Whatever would change the machine is only written to $CALLS.

set -o errexit

function record {
    echo "$*" >>"$CALLS"
}

function define_plugin {
    :
}

function plugin_requires {
    :
}

function echo_summary {
    :
}

function enable_service {
    ENABLED_SERVICES+=",$1"
}

function is_service_enabled {
    [[ ",$ENABLED_SERVICES," == *",$1,"* && ${DISABLED_SERVICE:-} != "$1" ]]
}

function trueorfalse {
    case ${!2:-} in
        1 | [yY]es | YES | [tT]rue | TRUE) echo True ;;
        0 | [nN]o | NO | [fF]alse | FALSE) echo False ;;
        *) echo "$1" ;;
    esac
}

function iniset {
    printf '[%s]\n%s = %s\n' "$2" "$3" "$4" >>"$1"
}

function die {
    echo "$2" >&2
    exit 1
}

function warn {
    record warn "$2"
}

# The real one takes the project's name from setup.cfg, and stack.sh stops if there is none.
function setup_develop {
    grep -qx 'name = ceilometer-tiered' "$1/setup.cfg"
    record setup_develop "$@"
}

function systemctl {
    record systemctl "$@"
}

function rpc_backend_add_vhost {
    record rpc_backend_add_vhost "$@"
}

# oslo.messaging's bus within a process.
function get_transport_url {
    echo "fake://stack:secret@controller:5672/$1"
}

function run_process {
    record run_process "$@"
}

function stop_process {
    record stop_process "$@"
}

function sudo {
    "$@"
}

# shellcheck source=/dev/null
source "$PLUGIN/settings"
# DevStack sources a plugin inside a function.
function run_phase {
    # shellcheck source=/dev/null
    source "$PLUGIN/plugin.sh" "$@"
}
run_phase "$@"
