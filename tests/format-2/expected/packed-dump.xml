<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE rrd SYSTEM "https://oss.oetiker.ch/rrdtool/rrdtool.dtd">
<!-- Round Robin Database Dump -->
<rrd>
	<version>0003</version>
	<step>10</step> <!-- Seconds -->
	<lastupdate>1700000010</lastupdate> <!-- 2023-11-14 22:13:30 UTC -->

	<ds>
		<name> v </name>
		<type> GAUGE </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>2</last_ds>
		<value>0.0000000000e+00</value>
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
			<primary_value>2.0000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:12:50 UTC / 1699999970 --> <row><v>NaN</v></row>
			<!-- 2023-11-14 22:13:00 UTC / 1699999980 --> <row><v>NaN</v></row>
			<!-- 2023-11-14 22:13:10 UTC / 1699999990 --> <row><v>NaN</v></row>
			<!-- 2023-11-14 22:13:20 UTC / 1700000000 --> <row><v>1.0000000000e+00</v></row>
			<!-- 2023-11-14 22:13:30 UTC / 1700000010 --> <row><v>2.0000000000e+00</v></row>
		</database>
	</rra>
</rrd>
