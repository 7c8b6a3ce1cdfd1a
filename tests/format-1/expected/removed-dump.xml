<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE rrd SYSTEM "https://oss.oetiker.ch/rrdtool/rrdtool.dtd">
<!-- Round Robin Database Dump -->
<rrd>
	<version>0003</version>
	<step>10</step> <!-- Seconds -->
	<lastupdate>1700000168</lastupdate> <!-- 2023-11-14 22:16:08 UTC -->

	<ds>
		<name> v </name>
		<type> GAUGE </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>6.5</last_ds>
		<value>3.4500000000e+01</value>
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
			<primary_value>-3.9000000000e+00</primary_value>
			<secondary_value>0.0000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:15:20 UTC / 1700000120 --> <row><v>3.3500000000e+00</v></row>
			<!-- 2023-11-14 22:15:30 UTC / 1700000130 --> <row><v>1.0900000000e+01</v></row>
			<!-- 2023-11-14 22:15:40 UTC / 1700000140 --> <row><v>-5.7500000000e-01</v></row>
			<!-- 2023-11-14 22:15:50 UTC / 1700000150 --> <row><v>8.0250000000e+00</v></row>
			<!-- 2023-11-14 22:16:00 UTC / 1700000160 --> <row><v>-3.9000000000e+00</v></row>
		</database>
	</rra>
</rrd>
