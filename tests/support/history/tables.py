"""The same few samples, in tables of many layouts."""

from datetime import date, datetime, time

from tests.support.history.files import AT, T, workbook

A, B = AT
FIRST, SECOND = {0: 1.5, 300: 2}, {0: 3, 300: 4}
ONE = {("vm1", "value"): FIRST}
METERS = {("vm1", "load"): FIRST, ("vm1", "mem"): SECOND}
RESOURCES = {("a", "load"): FIRST, ("b", "load"): SECOND}
CELLS = [(A, 1.5, 3), (B, 2, 4)]
LONG = [(A, "a", 1.5), (A, "b", 3), (B, "a", 2), (B, "b", 4)]
NAIVE = [datetime.fromisoformat(each[:-1]) for each in AT]


def table(header, row, cells=CELLS):
    return "\n".join([*filter(None, [header]), *(row.format(*each) for each in cells)]) + "\n"


TABLES = {
    "one series": (table("Time,Value", "{0},{1}"), ONE),
    "no header": (table("", "{0},{1}"), ONE),
    "no header, first value empty": (f"{T - 300};\n{T};1,5\n{T + 300};2\n", ONE),
    "blanks": ("time  value\n2024-01-22 00:00:00   1.5\n2024-01-22 00:05:00   2\n", ONE),
    "numpy's header": (table("# time value", "{0} {1}"), ONE),
    "labelled anomalies": (table("timestamp,value,label", "{0},{1},0"), ONE),
    "CloudWatch": (table("Timestamp,Maximum,Average,Unit", "{0},{2},{1},Percent"), ONE),
    "one unit throughout": (table("time,value", "{0},{1} %"), ONE),
    "date and time apart": ("Date;Time;Value\n22.01.2024;00:00;1,5\n22.01.2024;00:05;2\n", ONE),
    "a block of titles": (table("Date,22/01/2024\nRows,2\n\ntime,value", "{0},{1}"), ONE),
    "wide": (table("timestamp,load,mem", "{0},{1},{2}"), METERS),
    "units and totals": (table("t,load,mem\n,%,MB", "{0},{1},{2}") + f"Total,3.5,{T}\n", METERS),
    "a unit in one column": (table("time,load,mem", "{0},{1}%,{2}"), METERS),
    "pasted with its fence": (table("```csv\ntime,load,mem", "{0},{1},{2}") + "```\n", METERS),
    "wide, in German": (table("Zeitpunkt;load;mem", "{0};{1};{2}").replace(".", ","), METERS),
    "an unnamed index of times": (table(",load,mem", "{0},{1},{2}"), METERS),
    "an index of rows": (table(",time,load,mem", "{2},{0},{1},{2}"), METERS),
    "semicolon and tab": (table("Timestamp [ms];\tload;\tmem", "{0};\t{1};\t{2}"), METERS),
    "Markdown": (table("| time | load | mem |\n|---|--:|---|", "| {0} | {1} | {2} |"), METERS),
    "wide, with resources": (table("ts,Host Name,load", "{0},{1},{2}", LONG), RESOURCES),
    "wide, with names": (table("ts,name,load", "{0},{1},{2}", LONG), RESOURCES),
    "wide, with unknown names": (table("Zeit,Rechner,load", "{0},{1},{2}", LONG), RESOURCES),
    "wide, with a meter": (table("time,metric,a,b", "{0},load,{1},{2}"), RESOURCES),
    "times along the header": (
        f"vm,meter,{A},{B},2024-01-23\na,load,1.5,2,\nb,load,3,4,\n",
        RESOURCES,
    ),
    "synonyms": (table("TIME,VM ID,Metric Name,Reading", "{0},{1},load,{2}", LONG), RESOURCES),
    "long, no header": (table("", "{0},{1},load,{2}", LONG), RESOURCES),
    "a flavor as type": (table("time,vm,type,load", "{0},{1},m1.tiny,{2}", LONG), RESOURCES),
    "the instance outranks its host": (
        table("time,host,instance_id,metric,value", "{0},h{2},{1},load,{2}", LONG),
        RESOURCES,
    ),
    "a column for each resource": (
        table("time,vm-a,vm-2", "{0},{1},{2}"),
        {("vm-a", "value"): FIRST, ("vm-2", "value"): SECOND},
    ),
    "devices of a host": (
        table("time,host,device,load", "{0},h,{1},{2}", LONG),
        {("h/a", "load"): FIRST, ("h/b", "load"): SECOND},
    ),
    "a workbook": (
        workbook(Sheet1=[["Usage"], [], ["Time", "load", "mem"], [NAIVE[0], 1.5, 3], [B, "2", 4]]),
        METERS,
    ),
    "a workbook with date and time apart": (
        workbook(
            s=[
                ["Date", "Time", "Value"],
                [date(2024, 1, 22), time(0, 0), 1.5],
                [date(2024, 1, 22), time(0, 4, 59, 999_000), 2],
            ]
        ),
        ONE,
    ),
    "a sheet for each resource": (
        workbook(
            notes=[["About"]],
            a=[["time", "load"], [A, 1.5], [B, 2]],
            b=[[None, "time", "load"], [None, A, 3], [None, B, 4]],
            hidden=[["time", "load"], [A, 9]],
        ),
        RESOURCES,
    ),
}
