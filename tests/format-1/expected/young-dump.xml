<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE rrd SYSTEM "https://oss.oetiker.ch/rrdtool/rrdtool.dtd">
<!-- Round Robin Database Dump -->
<rrd>
	<version>0003</version>
	<step>10</step> <!-- Seconds -->
	<lastupdate>1700000224</lastupdate> <!-- 2023-11-14 22:17:04 UTC -->

	<ds>
		<name> v </name>
		<type> GAUGE </type>
		<minimal_heartbeat>900</minimal_heartbeat>
		<min>NaN</min>
		<max>NaN</max>

		<!-- PDP Status -->
		<last_ds>3.5</last_ds>
		<value>1.4000000000e+01</value>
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
			<primary_value>1.0025000000e+01</primary_value>
			<secondary_value>-2.5000000000e+00</secondary_value>
			<value>NaN</value>
			<unknown_datapoints>0</unknown_datapoints>
			</ds>
		</cdp_prep>
		<database>
			<!-- 2023-11-14 22:16:20 UTC / 1700000180 --> <row><v>4.1500000000e+00</v></row>
			<!-- 2023-11-14 22:16:30 UTC / 1700000190 --> <row><v>4.4459459459e+00</v></row>
			<!-- 2023-11-14 22:16:40 UTC / 1700000200 --> <row><v>NaN</v></row>
			<!-- 2023-11-14 22:16:50 UTC / 1700000210 --> <row><v>1.4250000000e+00</v></row>
			<!-- 2023-11-14 22:17:00 UTC / 1700000220 --> <row><v>1.0025000000e+01</v></row>
		</database>
	</rra>
</rrd>
