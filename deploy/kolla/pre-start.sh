
# ceilometer-tiered's pre-start check. kolla_start sources this, with the agent's command in CMD,
# and stops the container if it fails.
read -r -a tiered_command <<<"$CMD"
case ${tiered_command[0]} in
    ceilometer-polling)
        ceilometer-tiered-check "${tiered_command[@]:1}"
        ;;
    ceilometer-agent-notification)
        ceilometer-tiered-check --notification "${tiered_command[@]:1}"
        ;;
esac
