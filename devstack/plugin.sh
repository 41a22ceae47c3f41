#!/bin/bash
# The DevStack plugin for ceilometer-tiered. docs/rollout.md describes its phases and settings.

_TIERED_XTRACE=$(set +o | grep xtrace)
set -o xtrace

_TIERED_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Each of Ceilometer's agents, and how the pre-start check is told which it is.
declare -A _TIERED_AGENTS=(
    [ceilometer-acentral]="--polling-namespaces central"
    [ceilometer-acompute]="--polling-namespaces compute"
    [ceilometer-aipmi]="--polling-namespaces ipmi"
    [ceilometer-anotification]="--notification"
)

function _tiered_bin_dir {
    echo "${CEILOMETER_BIN_DIR:-$(get_python_exec_prefix)}"
}

function _tiered_run {
    "$(_tiered_bin_dir)/tierctl" "$@" --config-file "$CEILOMETER_CONF"
}

function _tiered_drop_in {
    echo "$SYSTEMD_DIR/devstack@$1.service.d/ceilometer-tiered.conf"
}

function _tiered_add_checks {
    local agent
    local check
    check="\"$(_tiered_bin_dir)/ceilometer-tiered-check\" --config-file \"$CEILOMETER_CONF\""
    for agent in "${!_TIERED_AGENTS[@]}"; do
        if is_service_enabled "$agent"; then
            sudo mkdir -p "$(dirname "$(_tiered_drop_in "$agent")")"
            printf '[Service]\nExecStartPre=%s %s\n' "$check" "${_TIERED_AGENTS[$agent]}" |
                sudo tee "$(_tiered_drop_in "$agent")" >/dev/null
        fi
    done
    sudo systemctl daemon-reload
}

function _tiered_remove_checks {
    local agent
    for agent in "${!_TIERED_AGENTS[@]}"; do
        sudo rm -f "$(_tiered_drop_in "$agent")"
    done
    sudo systemctl daemon-reload
}

function _tiered_has_ledger {
    [[ $(trueorfalse False CEILOMETER_TIERED_LEDGER) == True ]]
}

# The ledger has a virtual host of its own, since the usual exchange and its queues are transient.
function _tiered_configure_ledger {
    local conf=$CEILOMETER_TIERED_CONF
    local profiles=${CEILOMETER_TIERED_PROFILES:-$_TIERED_DIR/devstack/profiles.yaml}
    local bus
    rpc_backend_add_vhost tiered_usage
    bus="$(get_transport_url tiered_usage)?amqp_durable_queues=true"
    sudo install -d -o "$STACK_USER" "$(dirname "$conf")"
    install -m 600 /dev/null "$conf"
    iniset "$conf" database connection "sqlite:///$CEILOMETER_TIERED_DATA_DIR/service.db"
    iniset "$conf" learning interval 0
    iniset "$conf" profiles sources files
    iniset "$conf" profiles_files paths "$profiles"
    iniset "$conf" ledger transport_url "$bus"
    iniset "$conf" ledger time_zone "$CEILOMETER_TIERED_TIME_ZONE"
    iniset "$conf" ledger interval "${CEILOMETER_PIPELINE_INTERVAL:-300}"
    # Without a global venv, as on CentOS Stream and Rocky, Python is not beside the scripts.
    "$PYTHON" "$_TIERED_DIR/devstack/feed_ledger.py" \
        "$(dirname "$CEILOMETER_CONF")/pipeline.yaml" \
        <<<"notifier://${bus#*://}&topic=ceilometer-tiered-usage"
}

# Ceilometer's plugin overwrites both YAML files in post-config, so it has to run before this one.
function preinstall_ceilometer_tiered {
    if [[ ! ",$DEVSTACK_PLUGINS," =~ ,ceilometer,(.*,)?ceilometer-tiered, ]]; then
        die $LINENO "In local.conf, put 'enable_plugin ceilometer' before ceilometer-tiered."
    fi
    if _tiered_has_ledger && ! is_service_enabled ceilometer-anotification; then
        die $LINENO "Set CEILOMETER_TIERED_LEDGER only where ceilometer-anotification runs."
    fi
}

function install_ceilometer_tiered {
    if _tiered_has_ledger || [[ $(trueorfalse True CEILOMETER_TIERED_ANALYTICS) == True ]]; then
        setup_develop "$_TIERED_DIR" analytics
    else
        setup_develop "$_TIERED_DIR"
    fi
}

function configure_ceilometer_tiered {
    local data=$CEILOMETER_TIERED_DATA_DIR
    sudo install -d -o "$STACK_USER" "$data" "$data/reports"
    if [[ -n $CEILOMETER_TIERED_PLAN ]]; then
        install -m 644 "$CEILOMETER_TIERED_PLAN" "$data/plan.json"
    fi
    iniset "$CEILOMETER_CONF" tiered plan_file "$data/plan.json"
    iniset "$CEILOMETER_CONF" tiered report_folder "$data/reports"
    iniset "$CEILOMETER_CONF" tiered shadow "$(trueorfalse False CEILOMETER_TIERED_SHADOW)"
    if _tiered_has_ledger; then
        _tiered_configure_ledger
    fi
    _tiered_run enable ${CEILOMETER_TIERED_TICK:+--tick "$CEILOMETER_TIERED_TICK"}
    _tiered_add_checks
}

function start_ceilometer_tiered {
    if _tiered_has_ledger; then
        run_process ceilometer-tiered \
            "$(_tiered_bin_dir)/tierctl serve --config-file $CEILOMETER_TIERED_CONF"
    fi
}

# The agents passed their pre-start checks by now, so what is left is no reason to stop stack.sh.
function examine_ceilometer_tiered {
    local only=()
    if ! is_service_enabled ceilometer-anotification; then
        only=(--only polling)
    fi
    _tiered_run doctor "${only[@]}" || warn $LINENO "'tierctl doctor' found errors: see above."
}

# After a stack.sh that failed early there may be neither a tierctl nor a file to edit.
function stop_ceilometer_tiered {
    if _tiered_has_ledger; then
        stop_process ceilometer-tiered
    fi
    _tiered_remove_checks
    if [[ -x $(_tiered_bin_dir)/tierctl && -f $CEILOMETER_CONF ]]; then
        _tiered_run disable || warn $LINENO "'tierctl disable' failed: see above."
    fi
}

function cleanup_ceilometer_tiered {
    local data=$CEILOMETER_TIERED_DATA_DIR
    stop_ceilometer_tiered
    # The folder is a setting, and may hold other things.
    sudo rm -rf "$data/plan.json" "$data/reports"
    if _tiered_has_ledger; then
        sudo rm -f "$data"/service.db{,-shm,-wal} "$CEILOMETER_TIERED_CONF"
    fi
    if [[ -d $data ]]; then
        sudo rmdir --ignore-fail-on-non-empty "$data"
    fi
}

if is_service_enabled ceilometer-tiered; then
    case "$1 ${2:-}" in
        "stack pre-install")
            preinstall_ceilometer_tiered
            ;;
        "stack install")
            echo_summary "Installing ceilometer-tiered"
            install_ceilometer_tiered
            ;;
        "stack post-config")
            echo_summary "Enabling ceilometer-tiered"
            configure_ceilometer_tiered
            ;;
        "stack extra")
            echo_summary "Examining ceilometer-tiered"
            start_ceilometer_tiered
            examine_ceilometer_tiered
            ;;
        "unstack "*)
            stop_ceilometer_tiered
            ;;
        "clean "*)
            cleanup_ceilometer_tiered
            ;;
    esac
fi

$_TIERED_XTRACE
