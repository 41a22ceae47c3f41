#!/bin/bash
# Runs one phase of the plugin as DevStack would, with stand-ins for DevStack's functions.
# Each refuses what the real one refuses. Whatever would
# change the machine is only written to $CALLS.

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
    local each
    for each in "$@"; do
        if [[ ",$ENABLED_SERVICES," == *",$each,"* && ${DISABLED_SERVICE:-} != "$each" ]]; then
            return 0
        fi
    done
    return 1
}

function trueorfalse {
    case ${!2:-} in
        1 | [yY]es | YES | [tT]rue | TRUE) echo True ;;
        0 | [nN]o | NO | [fF]alse | FALSE) echo False ;;
        *) echo "$1" ;;
    esac
}

# It replaces a value, and fails if the file's folder is missing.
function iniset {
    [[ $# -eq 4 ]]
    touch "$1"
    "$PYTHON" -S - "$@" <<'END'
import configparser, sys
path, section, option, value = sys.argv[1:]
ini = configparser.RawConfigParser()
ini.read(path)
ini.read_dict({section: {option: value}})
with open(path, "w") as file:
    ini.write(file)
END
}

function iniget {
    sed -n "/^\[$2\]/,/^\[/ s/^$3 = //p" "$1"
}

function configure_keystoneauth {
    iniset "$1" "$3" username "$2"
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
    [[ $# -le 2 && $(awk '/^name.*=/ {print $3}' "$1/setup.cfg") == ceilometer-tiered ]]
    record setup_develop "$@"
}

function pip_install {
    [[ -f $1/pyproject.toml ]]
    record pip_install "$@"
}

function systemctl {
    record systemctl "$@"
}

function rpc_backend_add_vhost {
    is_service_enabled rabbit
    record rpc_backend_add_vhost "$@"
}

function get_transport_url {
    echo "rabbit://stack:secret@controller:5672/$1"
}

function run_process {
    # systemd needs the whole path of a program that is there.
    [[ $2 == /* && $2 != *sudo* && -x ${2%% *} ]] || die $LINENO "systemd cannot run $2"
    if is_service_enabled "$1"; then
        record run_process "$@"
    fi
}

function wait_for_service {
    [[ $1 -gt 0 ]] && record wait_for_service "$2"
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
