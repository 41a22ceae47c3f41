#!/bin/bash
# The DevStack plugin for ceilometer-tiered. docs/deploy.md describes its phases and settings.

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

function _tiered_serves_plans {
    [[ $(trueorfalse False CEILOMETER_TIERED_SERVICE) == True ]]
}

function _tiered_has_service {
    _tiered_has_ledger || _tiered_serves_plans
}

function _tiered_has_add_on {
    [[ $(trueorfalse False CEILOMETER_TIERED_ADD_ON) == True ]] &&
        is_service_enabled gnocchi-api gnocchi-metricd
}

# The tierctl that has the analytics extra.
function _tiered_service_tierctl {
    if [[ -n $CEILOMETER_TIERED_PYTHON ]]; then
        echo "$CEILOMETER_TIERED_DATA_DIR/venv/bin/tierctl"
    else
        echo "$(_tiered_bin_dir)/tierctl"
    fi
}

function _tiered_configure_service {
    local conf=$CEILOMETER_TIERED_CONF
    sudo install -d -o "$STACK_USER" "$(dirname "$conf")"
    install -m 600 /dev/null "$conf"
    iniset "$conf" DEFAULT ceilometer_config_files "$CEILOMETER_CONF"
    iniset "$conf" database connection "sqlite:///$CEILOMETER_TIERED_DATA_DIR/service.db"
    if _tiered_has_ledger; then
        _tiered_configure_ledger
    fi
    if _tiered_serves_plans; then
        _tiered_configure_plans
    else
        iniset "$conf" learning interval 0
    fi
}

function _tiered_configure_plans {
    local conf=$CEILOMETER_TIERED_CONF
    local sources=()
    local absent=()
    local line
    configure_keystoneauth "$conf" ceilometer service_credentials
    iniset "$conf" service_credentials region_name "$REGION_NAME"
    iniset "$conf" history cache_folder "$CEILOMETER_TIERED_DATA_DIR/cache"
    if is_service_enabled aodh-api; then sources+=(aodh); else absent+=(alarms); fi
    if is_service_enabled ck-proc; then sources+=(cloudkitty); else absent+=(billing); fi
    if _tiered_has_ledger; then sources+=(files); fi
    iniset "$conf" profiles sources "$(IFS=,; echo "${sources[*]}")"
    iniset "$conf" profiles absent "$(IFS=,; echo "${absent[*]}")"
    line=$("$(_tiered_service_tierctl)" db upgrade --config-file "$conf")
    CEILOMETER_TIERED_SERVICE_KEY=${line#service_keys = }
}

# The ledger has a virtual host of its own, since the usual exchange and its queues are transient.
function _tiered_configure_ledger {
    local conf=$CEILOMETER_TIERED_CONF
    local profiles=${CEILOMETER_TIERED_PROFILES:-$_TIERED_DIR/devstack/profiles.yaml}
    local bus
    rpc_backend_add_vhost tiered_usage
    bus="$(get_transport_url tiered_usage)?amqp_durable_queues=true"
    iniset "$conf" profiles sources files
    iniset "$conf" profiles_files paths "$profiles"
    iniset "$conf" ledger transport_url "$bus"
    iniset "$conf" ledger time_zone "$CEILOMETER_TIERED_TIME_ZONE"
    iniset "$conf" ledger interval "${CEILOMETER_PIPELINE_INTERVAL:-300}"
    _tiered_run enable --only pipeline --ledger '*' --ledger-bus - <<<"$bus"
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
    local venv=$CEILOMETER_TIERED_DATA_DIR/venv
    local extras=()
    if [[ -n $CEILOMETER_TIERED_PYTHON ]]; then
        if [[ $OFFLINE != True ]]; then
            "$CEILOMETER_TIERED_PYTHON" -m venv "$venv"
            "$venv/bin/pip" install -c "$_TIERED_DIR/constraints.txt" -e "${_TIERED_DIR}[analytics]"
        fi
    elif _tiered_has_service || [[ $(trueorfalse True CEILOMETER_TIERED_ANALYTICS) == True ]]; then
        extras+=(analytics)
    fi
    setup_develop "$_TIERED_DIR" ${extras[0]:+"$(IFS=,; echo "${extras[*]}")"}
    if _tiered_has_add_on; then
        pip_install "$_TIERED_DIR/gnocchi-tiered"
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
    if _tiered_has_service; then
        _tiered_configure_service
    fi
    if [[ -n $CEILOMETER_TIERED_SERVICE_KEY ]]; then
        iniset "$CEILOMETER_CONF" tiered service_keys "$CEILOMETER_TIERED_SERVICE_KEY"
        iniset "$CEILOMETER_CONF" tiered state_folder "$data/state"
    fi
    _tiered_run enable ${CEILOMETER_TIERED_TICK:+--tick "$CEILOMETER_TIERED_TICK"}
    if _tiered_has_add_on; then
        "$(_tiered_bin_dir)/gnocchi-tiered" install --config-file "$GNOCCHI_CONF"
    fi
    _tiered_add_checks
}

function start_ceilometer_tiered {
    if _tiered_has_service; then
        run_process ceilometer-tiered \
            "$(_tiered_service_tierctl) serve --config-file $CEILOMETER_TIERED_CONF"
        wait_for_service "$SERVICE_TIMEOUT" http://127.0.0.1:8047/healthcheck ||
            die $LINENO "The ceilometer-tiered service did not start."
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
    if _tiered_has_service; then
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
    sudo rm -rf "$data"/{plan.json,reports,state,cache,venv}
    if _tiered_has_service; then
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
