#include <criterion/criterion.h>
#include <stdio.h>

#include "fs/formats/table/sheet.h"
#include "store/base/cleanup.h"
#include "store/base/decimal.h"

static void in_berlin(void)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
}

TestSuite(sheet, .init = in_berlin);

static void describe(const struct sheet *sheet, struct buf *out)
{
    const struct sheet_content *content = &sheet->content;
    char number[DECIMAL_MAX];

    for (uint32_t i = 0; i < content->column_count; i++)
        buf_printf(out, "%s%s", i ? "," : "", content->columns[i].name);
    for (size_t n = 0; n < content->sample_count; n++) {
        const struct value *row = sheet_values(sheet, content->samples[n].row);

        buf_printf(out, " %lld",
                   (long long)usec_seconds(content->samples[n].time));
        for (uint32_t i = 0; i < content->column_count; i++) {
            const char *end = decimal_shortest(number, value_to_double(row[i]));

            buf_printf(out, ":%.*s", (int)(end - number), number);
        }
    }
}

/* Gives "NAMES TIME:V:V ...", or the refusal. Settles after every piece, as a
 * close after every write would. */
static void read_in_pieces(struct span text, size_t piece, struct buf *out)
{
    AUTO(sheet_free) struct sheet sheet = { 0 };
    struct error err;
    int result = 0;

    while (text.length) {
        const size_t size = text.length < piece ? text.length : piece;

        result = sheet_feed(&sheet, text.text, size, &err);
        if (result < 0)
            break;
        result = sheet_settle(&sheet, &err);
        text = span_from(text, size);
    }
    if (result < 0)
        buf_printf(out, "refused: %s", err.text);
    else
        describe(&sheet, out);
}

static void expect_bytes(struct span text, const char *expected)
{
    static const size_t pieces[] = { SIZE_MAX, 1, 7 };

    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        AUTO(buf_free) struct buf got = { 0 };

        read_in_pieces(text, pieces[i], &got);
        cr_expect_str_eq(buf_string(&got), expected,
                         "in pieces of %zu:\n%s\ngives %s", pieces[i],
                         text.text, buf_string(&got));
    }
}

static void expect(const char *text, const char *expected)
{
    expect_bytes(span_of(text), expected);
}

static void expect_refusal(const char *text, const char *part)
{
    AUTO(buf_free) struct buf got = { 0 };

    read_in_pieces(span_of(text), SIZE_MAX, &got);
    cr_expect(strstr(buf_string(&got), "refused") &&
                  strstr(buf_string(&got), part),
              "%s\ngives %s", text, buf_string(&got));
}

#define CLEAN " 1700000000:1.5:2 1700000060:nan:-3"

Test(sheet, a_table_reads_the_same_however_it_was_saved)
{
    static const char *const texts[] = {
        "time,rx,tx\n1700000000,1.5,2\n1700000060,,-3\n",
        "time,rx,tx\r\n1700000000,1.5,2\r\n1700000060,,-3",
        "time,rx,tx\r1700000000,1.5,2\r1700000060,U,-3\r",
        BYTE_ORDER_MARK "time;rx;tx\n1700000000;1,5;2\n1700000060;;-3\n",
        "sep=;\ntime;rx;tx\n1700000000;1,5;2\n;;\n1700000060;#N/A;-3;\n",
        "time\trx\ttx\n1700000000\t1,5\t2\n1700000060\t\t-3\n",
        "\"time\",\"rx\",\"tx\"\n\"1700000000\",\"1,5\",\"2\"\n1700000060,\"\","
        "-3\n",
        "Traffic, 2023\nExported,2024-01-05\n\ntime,rx,tx\n,bit/s,bit/s\n"
        "1700000000,1.5,2\n\n,,\n# a note\n1700000060,NA,-3\n\n",
        "time, rx , tx\n1700000060 , nan , -3\n1700000000, 1.5, +2\n",
        "rx,tx,time\n1.5,2,1700000000\n,-3,1700000060000\n",
        ",time,rx,tx\n0,1700000000,1.5,2\n1,1700000060,,-3\n",
        "#,time,rx,tx\n1,1700000000,1.5,2\n2,1700000060,,-3\n",
        "time,rx,tx\n1700000000,1.5,2\n1700000060,,-3\nTotal:,1.5,-1\n",
        "rx,tx,time\n1.5,2,1700000000\nSum,2,\n,-3,1700000060\n",
        "Date,Time,rx,tx\n14.11.2023,23:13:20,1.5,2\n14.11.2023,23:14:20,,-3\n",
        "# time rx tx\n1700000000  1.5 2\n1700000060 U -3\n",
        "moment,rx,tx\n1700000000,1.5,2\nmoment,rx,tx\n1700000000,1.50,2\n"
        "1700000060,,-3\n1700000120,,\n",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        expect(texts[i], "rx,tx" CLEAN);
    expect("1700000000,1.5,2\n1700000060,,-3\n", "," CLEAN);
    expect("Traffic\n1700000000,1.5,2\n1700000060,,-3\n", "," CLEAN);
}

Test(sheet, utf16_is_read_in_both_orders_with_or_without_a_mark)
{
    static const char text[] = "time,rx,tx\n1700000000,1.5,2\n1700000060,,-3\n";

    for (unsigned form = 0; form < 4; form++) {
        AUTO(buf_free) struct buf wide = { 0 };
        const bool big_endian = form & 1;

        if (form & 2)
            buf_add_text(&wide, big_endian ? "\xfe\xff" : "\xff\xfe");
        for (const char *c = text; *c; c++)
            buf_add(&wide, big_endian ? (char[]){ 0, *c } : (char[]){ *c, 0 },
                    2);
        expect_bytes((struct span){ buf_string(&wide), wide.size },
                     "rx,tx" CLEAN);
    }
}

Test(sheet, common_spellings_of_a_date_agree)
{
    static const char *const spellings[] = {
        "2023-11-14 23:13",
        "2023-11-14T22:13:00Z",
        "2023-11-14T17:13:00-05:00",
        "2023-11-14 22:13:00.000 UTC",
        "2023/11/14 23:13:00",
        "14.11.2023 23:13",
        "14/11/23 23:13",
        "11/14/2023 11:13 PM",
        "14-Nov-2023 23:13",
        "November 14th, 2023 at 11:13:00 pm",
        "Tue Nov 14 22:13:00 UTC 2023",
        "Tue, 14 Nov 2023 23:13:00 +0100",
        "20231114231300",
        "20231114T221300Z",
        "2023-11-14 14:13 PST",
        "1699999980.0",
    };
    char text[128];

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        snprintf(text, sizeof text, "time;v\n%s;1\n", spellings[i]);
        expect(text, "v 1699999980:1");
    }
}

Test(sheet, months_and_the_end_of_a_day_are_times_but_an_interval_is_not)
{
    expect("01/2024,1\n2024-02,2\n", " 1704063600:1 1706742000:2");
    expect("Datum;Uhrzeit;v\n31.12.2023;24:00;1\n", "v 1704063600:1");
    expect_refusal("time,v\n2023-12-31 24:01,1\n", "line 2");
    expect_refusal("time;v\n13.01.2024 10:00-11:00;1\n", "not a time");
    expect("2024-01-01 10:00-11:00,1\n", " 1704142800:1");
}

Test(sheet, other_rows_tell_day_from_month_or_the_table_is_refused)
{
    expect("01/02/2024,1\n13/02/2024,2\n", " 1706742000:1 1707778800:2");
    expect("01/02/2024,1\n01/13/2024,2\n", " 1704150000:1 1705100400:2");
    expect_refusal("01/02/2024,1\n01/03/2024,2\n", "could be swapped");
    expect_refusal("13/02/2024,1\n02/14/2024,2\n", "line 1 has the day first");
    expect_refusal("time,v\n2023-02-30,1\n", "line 2");
}

Test(sheet, the_order_of_rows_settles_the_hour_that_comes_twice)
{
    const char *expected =
        " 1698535800:1 1698539400:2 1698543000:3 1698546600:4";

    expect("2023-10-29 01:30,1\n2023-10-29 02:30,2\n"
           "2023-10-29 02:30,3\n2023-10-29 03:30,4\n",
           expected);
    expect("2023-10-29 03:30,4\n2023-10-29 02:30,3\n"
           "2023-10-29 02:30,2\n2023-10-29 01:30,1\n",
           expected);
    expect_refusal("time,v\n2023-03-26 02:30,1\n",
                   "skipped by the local clock");
}

Test(sheet, other_numbers_explain_a_thousands_mark_or_the_table_is_refused)
{
    expect("1700000000;1,500\n1700000060;0,5\n",
           " 1700000000:1.5 1700000060:0.5");
    expect("1700000000;1.500\n1700000060;0,5\n",
           " 1700000000:1500 1700000060:0.5");
    expect("1700000000,\"1,500\"\n1700000060,0.5\n",
           " 1700000000:1500 1700000060:0.5");
    expect("1700000000,1.500\n", " 1700000000:1.5");
    expect("1700000000;1 234,5\n1700000060;1.234.567,5\n",
           " 1700000000:1234.5 1700000060:1234567.5");
    expect("2024-01-01\t1.500\n", " 1704063600:1.5");
    expect_refusal("13.01.2024\t1.500\n14.01.2024\t987\n", "thousands");
    expect_refusal("1700000000;1,500\n1700000060;7\n", "thousands");
    expect_refusal("time;v\n1700000000;1,2,3\n", "not a number");
}

Test(sheet, words_are_left_out_only_under_a_heading_that_says_notes)
{
    expect("time,v,Notes\n1700000000,1,\"new, 2nd\nmeter\"\n1700000060,2,\n",
           "v,Notes 1700000000:1:nan 1700000060:2:nan");
    expect("time,comments\n1700000000,7\n", "comments 1700000000:7");
    expect_refusal("time,comments\n1700000000,7\n1700000060,8x\n",
                   "both numbers and notes");
    expect_refusal("time,host,v\n1700000000,web1,7\n", "column 2");
}

Test(sheet, no_row_with_data_is_ever_passed_over)
{
    expect_refusal("time,v\n170000000x,1\n1700000060,2\n", "line 2");
    expect_refusal("170000000x,1\n1700000060,2\n", "line 1");
    expect_refusal("1700000000,abc\n1700000060,2\n", "line 1");
    expect_refusal("time,v\r\n1700000000,1\r\nTuesday,1\r\n", "line 3");
    expect_refusal("time,v\n1700000000,1\n,1\n", "line 3");
    expect_refusal("a,b,time\n1,2,1700000000\n#DIV/0!,2,1700000060\n",
                   "line 3");
    expect_refusal(",min,max\n1700000000,1,2\n,max,min\n1700000060,2,1\n",
                   "line 3");
    expect_refusal("time,v\n1700000000,1,5\n", "more than the table's 2 cells");
    expect_refusal("time,v\n1700000000,12%\n", "column 2");
    expect_refusal("time,a,b\n1700000000,1,2\n1700000060,1", "cut off");
    expect_refusal("time,v\n1700000000,1\n1700000060,\"2\n", "never closed");
    expect_refusal("time,v\n1700000000,1\n1700000000,2\n", "lines 2 and 3");
    expect_refusal("time,v\n", "no row has both");
    expect_refusal("PK\3\4 and so on", "workbook");
}
