<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE rrd SYSTEM "https://oss.oetiker.ch/rrdtool/rrdtool.dtd">
<!-- Round Robin Database Dump -->
<rrd>
	<version>0003</version>
	<step>10</step> <!-- Seconds -->
	<lastupdate>1700001740</lastupdate> <!-- 2023-11-14 22:42:20 UTC -->

	<ds>
		<name> v </name>
		<type> GAUGE </type>
		<minimal_heartbeat>20</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> v_count </name>
		<type> GAUGE </type>
		<minimal_heartbeat>20</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> v_sum </name>
		<type> GAUGE </type>
		<minimal_heartbeat>20</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> v_min </name>
		<type> GAUGE </type>
		<minimal_heartbeat>20</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> v_max </name>
		<type> GAUGE </type>
		<minimal_heartbeat>20</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> v_p50 </name>
		<type> GAUGE </type>
		<minimal_heartbeat>20</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> v_p95 </name>
		<type> GAUGE </type>
		<minimal_heartbeat>20</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<ds>
		<name> v_p99 </name>
		<type> GAUGE </type>
		<minimal_heartbeat>20</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>U</last_ds>
		<value>NaN</value>
		<unknown_sec> 0 </unknown_sec>
	</ds>

	<!-- Round Robin Archives -->
	<rra>
		<cf>AVERAGE</cf>
		<pdp_per_row>1</pdp_per_row> <!-- 10 seconds -->

		<params>
		<xff>5.0000000000e-01</xff>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:39:10 UTC / 1700001550 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:39:20 UTC / 1700001560 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:39:30 UTC / 1700001570 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:39:40 UTC / 1700001580 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:39:50 UTC / 1700001590 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:40:00 UTC / 1700001600 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:40:10 UTC / 1700001610 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:40:20 UTC / 1700001620 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:40:30 UTC / 1700001630 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:40:40 UTC / 1700001640 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:40:50 UTC / 1700001650 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:41:00 UTC / 1700001660 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:41:10 UTC / 1700001670 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:41:20 UTC / 1700001680 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:41:30 UTC / 1700001690 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:41:40 UTC / 1700001700 --> <row><v>-6.5000000000e+00</v><v>1.0000000000e+00</v><v>-6.5000000000e+00</v><v>-6.5000000000e+00</v><v>-6.5000000000e+00</v><v>-6.5000000000e+00</v><v>-6.5000000000e+00</v><v>-6.5000000000e+00</v></row>
			<!-- 2023-11-14 22:41:50 UTC / 1700001710 --> <row><v>-5.0000000000e-01</v><v>2.0000000000e+00</v><v>-1.0000000000e+00</v><v>-4.5000000000e+00</v><v>3.5000000000e+00</v><v>-4.5000000000e+00</v><v>3.5000000000e+00</v><v>3.5000000000e+00</v></row>
			<!-- 2023-11-14 22:42:00 UTC / 1700001720 --> <row><v>6.5000000000e+00</v><v>1.0000000000e+00</v><v>6.5000000000e+00</v><v>6.5000000000e+00</v><v>6.5000000000e+00</v><v>6.5000000000e+00</v><v>6.5000000000e+00</v><v>6.5000000000e+00</v></row>
			<!-- 2023-11-14 22:42:10 UTC / 1700001730 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:42:20 UTC / 1700001740 --> <row><v>-5.0000000000e-01</v><v>1.0000000000e+00</v><v>-5.0000000000e-01</v><v>-5.0000000000e-01</v><v>-5.0000000000e-01</v><v>-5.0000000000e-01</v><v>-5.0000000000e-01</v><v>-5.0000000000e-01</v></row>
		</database>
	</rra>
	<rra>
		<cf>AVERAGE</cf>
		<pdp_per_row>30</pdp_per_row> <!-- 300 seconds -->

		<params>
		<xff>5.0000000000e-01</xff>
		</params>
		<cdp_prep>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>14</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>14</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>14</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>14</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>14</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>14</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>14</unknown_datapoints>
			</ds>
			<ds>
			<primary_value>0.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>14</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:00:00 UTC / 1699999200 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:05:00 UTC / 1699999500 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:10:00 UTC / 1699999800 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:15:00 UTC / 1700000100 --> <row><v>-5.5000000000e+00</v><v>2.0000000000e+00</v><v>-1.1000000000e+01</v><v>-6.5000000000e+00</v><v>-4.5000000000e+00</v><v>-6.5000000000e+00</v><v>-4.5000000000e+00</v><v>-4.5000000000e+00</v></row>
			<!-- 2023-11-14 22:20:00 UTC / 1700000400 --> <row><v>1.2500000000e+00</v><v>4.0000000000e+00</v><v>5.0000000000e+00</v><v>-2.5000000000e+00</v><v>6.5000000000e+00</v><v>-5.2470000000e-01</v><v>6.5000000000e+00</v><v>6.5000000000e+00</v></row>
			<!-- 2023-11-14 22:25:00 UTC / 1700000700 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:30:00 UTC / 1700001000 --> <row><v>4.5000000000e+00</v><v>2.0000000000e+00</v><v>9.0000000000e+00</v><v>3.5000000000e+00</v><v>5.5000000000e+00</v><v>3.5000000000e+00</v><v>5.5000000000e+00</v><v>5.5000000000e+00</v></row>
			<!-- 2023-11-14 22:35:00 UTC / 1700001300 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
			<!-- 2023-11-14 22:40:00 UTC / 1700001600 --> <row><v>NaN</v><v>0.0000000000e+00</v><v>0.0000000000e+00</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v><v>NaN</v></row>
		</database>
	</rra>
</rrd>
