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
	<?rrdfs 0103000a0000010176070100fff003fff0030200011400001e090000c0364b7f240a060001000000000000000000000000000000000000000005050000000000?>
	<?rrdfs 0000000000000000e0bf000000000000f87f00000000000000000000f03f000000000000e0bf000000000000e0bf000000000000e0bf00000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000080000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 0000000000000000000000001440000000000000f8bf0000000000001ac00000000000001a400000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000008000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000100?>
	<?rrdfs 00000000000000000000000000000000000000000000000000800000000000000000000000000000000000000000010000800000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000?>
	<?rrdfs 000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000e00c80808080808080fc?>
	<?rrdfs 7f0180808080808080f83f03808080808080808dc00139000180808080082800018080808080808080400180808080808080f8bf01018080808080808089c001?>
	<?rrdfs 018080808080808086403300010102000180808080082b000180808080808080f83f03808080808080808d403900010128006680808080808080fc7fb2028080?>
	<?rrdfs 8080808080fc7f01808080808080808040018080808080808093c00101808080808080808dc001018080808080808089c0013600018080808008020001808080?>
	<?rrdfs 800828000180808080808080884001808080808080808a40018080808080808082c00101808080808080808d4020000180808080080a00010104000180808080?>
	<?rrdfs 080800010128006680808080808080fc7f01808080808080808040018080808080808091400180808080808080864001808080808080808b4033000101040001?>
	<?rrdfs 012900cc0180808080808080fc7f9eef473ca695e0ec?>
</rrd>
